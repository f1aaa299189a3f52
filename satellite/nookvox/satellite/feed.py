"""Audio on its way from one task to another."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Generic, TypeVar

from nookvox.core.audio.pcm import PcmFormat
from nookvox.core.errors import PeerError

T = TypeVar("T")

MAX_WAITING_REPLY_BYTES = 48 * 1024 * 1024  # 18 minutes; Home Assistant sends an announcement all at once
REPLY_STALL_S = 30  # a language model may pause in mid-reply; a failed voice sends no end


class Feed(Generic[T]):
    """One writer that never waits, and one reader. Past `max_items`, the oldest are dropped."""

    def __init__(self, max_items: int | None = None) -> None:
        self._items: deque[T] = deque(maxlen=max_items)
        self._changed = asyncio.Event()
        self.ended = False

    def put(self, item: T) -> None:
        if not self.ended:
            self._items.append(item)
            self._changed.set()

    def end(self) -> None:
        self.ended = True
        self._changed.set()

    def clear(self) -> None:
        self._items.clear()

    def __aiter__(self) -> AsyncIterator[T]:
        return self

    async def __anext__(self) -> T:
        while not self._items:
            if self.ended:
                raise StopAsyncIteration
            self._changed.clear()
            await self._changed.wait()
        return self._items.popleft()


class Reply:
    """Speech to be played, which may still be arriving."""

    def __init__(self, when_done: Callable[[], None] = lambda: None) -> None:
        self._chunks: Feed[tuple[PcmFormat, bytes]] = Feed()
        self._waiting_bytes = 0
        self._when_done = when_done
        self._when_complete: Callable[[], None] = lambda: None

    def when_complete(self, callback: Callable[[], None]) -> None:
        self._when_complete = callback

    def put(self, audio_format: PcmFormat, pcm: bytes) -> None:
        self._waiting_bytes += len(pcm)
        if self._waiting_bytes > MAX_WAITING_REPLY_BYTES:
            self.end()
        self._chunks.put((audio_format, pcm))

    def end(self) -> None:
        """No more is coming."""
        if not self._chunks.ended:
            self._chunks.end()
            self._when_complete()

    def done(self) -> None:
        """It has been played, or never will be. Whatever still arrives is dropped."""
        self.end()
        self._when_done()

    async def chunks(self) -> AsyncIterator[tuple[PcmFormat, bytes]]:
        while True:
            try:
                async with asyncio.timeout(REPLY_STALL_S):
                    chunk = await anext(self._chunks, None)
            except TimeoutError:
                raise PeerError("the reply broke off. Check the text-to-speech service's log.") from None
            if chunk is None:
                return
            self._waiting_bytes -= len(chunk[1])
            yield chunk
