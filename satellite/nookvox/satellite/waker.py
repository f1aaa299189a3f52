"""The wake word from a Wyoming service, in this process or on another host."""

from collections.abc import AsyncIterable, AsyncIterator, Sequence

from wyoming.wake import Detect

from nookvox.core import fields
from nookvox.core.audio import Framer, Samples
from nookvox.core.client import Connector, answer_to_audio
from nookvox.satellite.link import Detected

CHUNK_SAMPLES = 1280  # the models step by this much; smaller chunks only cost more
ANSWER_S = 1


class ServiceWaker:
    def __init__(self, connector: Connector, words: Sequence[str], threshold: float | None = None) -> None:
        self._connector = connector
        self._words = list(words)
        self._threshold = threshold

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detected:
        with await self._connector() as connection:
            detect = Detect(self._words).event()
            if self._threshold:
                detect.data["threshold"] = self._threshold  # heeded by our own service, and skipped by others
            await connection.send(detect)
            detection = await answer_to_audio(connection, _in_chunks(audio), "detection", ANSWER_S)
        at_ms = detection.data.get("timestamp")
        word = fields.optional(detection, "name", str) or self._words[0]
        return Detected(word, at_ms / 1000 if type(at_ms) is int else None)


async def _in_chunks(audio: AsyncIterable[Samples]) -> AsyncIterator[Samples]:
    framer = Framer(CHUNK_SAMPLES)
    async for samples in audio:
        for chunk in framer.frames(samples):
            yield chunk
