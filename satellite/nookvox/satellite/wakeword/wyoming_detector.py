"""Wake word detection by a Wyoming wake service, in this process or on another host."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import AbstractContextManager
from typing import NoReturn

from wyoming.info import Describe
from wyoming.wake import Detect

from nookvox.core.audio.pcm import Framer, Samples
from nookvox.core.errors import PeerError, RefusedError
from nookvox.core.tasks import first_of
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.client import Connector, expect, send_audio
from nookvox.core.wyoming.extensions import DetectFields, DetectionFields, Scores, Tune
from nookvox.core.wyoming.wire import Connection
from nookvox.satellite.wakeword.detector import Detection
from nookvox.satellite.wakeword.words import WakeWords

CHUNK_SAMPLES = 1280  # the models step by this much; smaller chunks only cost more
# A frozen service looks like a quiet room for minutes, until the network's buffers are full. Not all answer `ping`.
ASK_EVERY_S = 10
SILENT_S = 25


class WyomingDetector:
    """Asks a wake service for the words that `words` gives. `threshold` lowers theirs, where the service is ours."""

    def __init__(
        self,
        connector: Connector,
        words: Callable[[], list[str]],
        wake_words: WakeWords,
        threshold: float | None = None,
    ) -> None:
        self._connector = connector
        self._words = words
        self._wake_words = wake_words
        self._threshold = threshold

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detection | None:
        """A change of the words ends the wait, and the next one listens for the new ones."""
        words = self._words()
        try:
            return await first_of(self._detect(words, audio), self._until_replaced(words))
        except RefusedError:
            self._wake_words.notice_deletions()
            if self._words() == words:
                raise
            return None

    async def _until_replaced(self, words: list[str]) -> None:
        changed = asyncio.Event()
        with self._wake_words.changes.subscribe(lambda _: changed.set()):
            while self._words() == words:
                await changed.wait()
                changed.clear()

    async def _detect(self, words: list[str], audio: AsyncIterable[Samples]) -> Detection | None:
        if not words:  # the service would take that for its own usual words
            async for _ in audio:
                pass
            return None
        with await self._connector() as connection:
            await connection.send(DetectFields(threshold=self._threshold, keeps_audio=True).add_to(Detect(words)))
            with self._sending_thresholds(connection):
                verdict = self._verdict(connection, words)
                return await first_of(verdict, _upload(connection, audio), _keep_asking(connection))

    def _sending_thresholds(self, connection: Connection) -> AbstractContextManager[None]:
        """Tell the service the page's thresholds, now and at each change."""
        sent = Tune()

        def send(_: None) -> None:
            nonlocal sent
            wants_scores = self._wake_words.is_watched and self._threshold is None
            if (tune := Tune(thresholds=self._wake_words.thresholds, scores=wants_scores)) != sent:
                connection.post((sent := tune).event())

        send(None)
        return self._wake_words.changes.subscribe(send)

    async def _verdict(self, connection: Connection, asked: list[str]) -> Detection | None:
        while True:
            event = await expect(connection, "detection", "not-detected", "info", Scores.TYPE, limit_s=SILENT_S)
            if event.type == "not-detected":
                return None
            if event.type == "detection":
                at_ms = event.data.get("timestamp")
                word = fields.optional(event, "name", str) or asked[0]
                at_s = at_ms / 1000 if type(at_ms) is int else None
                return Detection(word, at_s, DetectionFields.read(event.data).score)
            if event.type == Scores.TYPE:
                words = Scores.from_event(event).words.items()
                self._wake_words.take_scores(
                    {name: word.scores for name, word in words}, {name: word.usual for name, word in words}
                )


async def _keep_asking(connection: Connection) -> NoReturn:
    while True:
        await asyncio.sleep(ASK_EVERY_S)
        connection.post(Describe())


async def _upload(connection: Connection, audio: AsyncIterable[Samples]) -> None:
    """Send the audio. A service that gives no verdict at its end is taken to have heard nothing."""
    try:
        await send_audio(connection, _in_chunks(audio))
    except PeerError:
        await asyncio.sleep(1)  # the service's own `error` event says more, if it sent one
        raise
    await asyncio.sleep(SILENT_S)


async def _in_chunks(audio: AsyncIterable[Samples]) -> AsyncIterator[Samples]:
    framer = Framer(CHUNK_SAMPLES)
    async for samples in audio:
        for chunk in framer.frames(samples):
            yield chunk
