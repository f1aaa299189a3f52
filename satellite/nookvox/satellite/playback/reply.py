"""The audio of a reply or an announcement, on its way from a link to the player."""

import asyncio
from collections.abc import AsyncIterator, Callable

from nookvox.core.audio.pcm import PcmFormat
from nookvox.core.errors import PeerError
from nookvox.satellite.feed import Feed

MAX_WAITING_BYTES = 48 * 1024 * 1024  # 18 minutes; Home Assistant sends an announcement all at once
PLENTY_BYTES = 4 * 1024 * 1024
STALL_S = 30  # a language model may pause in mid-reply; a failed voice sends no end


class Reply:
    """Speech to be played, which may still be arriving. The link calls `put` and `end`, and the player the rest."""

    def __init__(self, when_closed: Callable[[], None] = lambda: None) -> None:
        """`when_closed` is called once, when the reply has been played, cut off or discarded."""
        self._chunks: Feed[tuple[PcmFormat, bytes]] = Feed()
        self._waiting_bytes = 0
        self._when_closed = when_closed
        self._when_complete: Callable[[], None] = lambda: None
        self._failure: str | None = None
        self.is_closed = False

    @property
    def is_complete(self) -> bool:
        return self._chunks.ended

    def put(self, audio_format: PcmFormat, pcm: bytes) -> None:
        self._waiting_bytes += len(pcm)
        if self._waiting_bytes > MAX_WAITING_BYTES:
            self.end()
        self._chunks.put((audio_format, pcm))

    def end(self) -> None:
        """Mark the audio as complete."""
        if not self.is_complete:
            self._chunks.end()
            self._when_complete()

    def fail(self, cause: str) -> None:
        """End the audio early, and fail its turn."""
        if not self.is_complete:
            self._failure = cause
            self.end()

    async def until_wanted(self) -> None:
        """Wait while plenty is waiting to be played, for a link that can read at its own pace."""
        while self._waiting_bytes > PLENTY_BYTES and not self.is_closed:
            await asyncio.sleep(1)

    def when_complete(self, callback: Callable[[], None]) -> None:
        """Call this once all audio has arrived, which may be now."""
        self._when_complete = callback
        if self.is_complete:
            callback()

    def close(self) -> None:
        """Mark the reply as played, or as never to be played. Whatever still arrives is dropped."""
        if not self.is_closed:
            self.is_closed = True
            self.end()
            self._chunks.clear()
            self._when_closed()

    async def chunks(self) -> AsyncIterator[tuple[PcmFormat, bytes]]:
        while True:
            try:
                async with asyncio.timeout(STALL_S):
                    chunk = await anext(self._chunks, None)
            except TimeoutError:
                raise PeerError("the reply broke off. Check the text-to-speech service's log.") from None
            if chunk is None and self._failure:
                raise PeerError(self._failure)
            if chunk is None:
                return
            self._waiting_bytes -= len(chunk[1])
            yield chunk
