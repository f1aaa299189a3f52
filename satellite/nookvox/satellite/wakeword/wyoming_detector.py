"""The wake word from a Wyoming service, in this process or on another host."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from wyoming.event import Event
from wyoming.info import Describe
from wyoming.wake import Detect

from nookvox.core.audio.pcm import Framer, Samples
from nookvox.core.errors import PeerError
from nookvox.core.tasks import first_of
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.client import Connector, expect, send_audio
from nookvox.core.wyoming.extensions import DetectFields, Scores, Tune
from nookvox.core.wyoming.wire import Connection
from nookvox.satellite.links.protocol import Detected
from nookvox.satellite.wakeword.thresholds import Tuning

CHUNK_SAMPLES = 1280  # the models step by this much; smaller chunks only cost more
# A frozen service looks like a quiet room for minutes, until the network's buffers are full. Not all answer `ping`.
ASK_EVERY_S = 10
SILENT_S = 25


class ServiceWaker:
    def __init__(
        self, connector: Connector, words: Sequence[str], tuning: Tuning, threshold: float | None = None
    ) -> None:
        self._connector = connector
        self._words = list(words)
        self._tuning = tuning
        self._threshold = threshold

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detected:
        with await self._connector() as connection:
            await connection.send(DetectFields(threshold=self._threshold).add_to(Detect(self._words)))
            with self._kept_in_tune(connection):
                waiting = self._detection(connection)
                detection = await first_of(waiting, _upload(connection, audio), _keep_asking(connection))
        at_ms = detection.data.get("timestamp")
        word = fields.optional(detection, "name", str) or self._words[0]
        return Detected(word, at_ms / 1000 if type(at_ms) is int else None)

    @contextmanager
    def _kept_in_tune(self, connection: Connection) -> Iterator[None]:
        sent = Tune()

        def follow() -> None:
            nonlocal sent
            if (tune := self._tuning.tune(with_scores=self._threshold is None)) != sent:
                connection.post((sent := tune).event())

        follow()
        self._tuning.followers.append(follow)
        try:
            yield
        finally:
            self._tuning.followers.remove(follow)

    async def _detection(self, connection: Connection) -> Event:
        while (
            event := await expect(connection, "detection", "info", Scores.TYPE, limit_s=SILENT_S)
        ).type != "detection":
            if event.type == Scores.TYPE:
                self._tuning.scored(Scores.from_event(event))
        return event


async def _keep_asking(connection: Connection) -> NoReturn:
    while True:
        await asyncio.sleep(ASK_EVERY_S)
        connection.post(Describe())


async def _upload(connection: Connection, audio: AsyncIterable[Samples]) -> NoReturn:
    try:
        await send_audio(connection, _in_chunks(audio))
    except PeerError:
        await asyncio.sleep(1)  # the service's own `error` event says more, if it sent one
        raise
    raise PeerError("the microphone's audio ended.")


async def _in_chunks(audio: AsyncIterable[Samples]) -> AsyncIterator[Samples]:
    framer = Framer(CHUNK_SAMPLES)
    async for samples in audio:
        for chunk in framer.frames(samples):
            yield chunk
