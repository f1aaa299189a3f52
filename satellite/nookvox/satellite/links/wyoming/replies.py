"""Audio from Home Assistant: replies and announcements look the same, and neither can be called off."""

from collections.abc import Callable

from wyoming.event import Event

from nookvox.core.wyoming import fields
from nookvox.satellite.feed import Reply


class ReplySorter:
    """An interrupted reply keeps arriving, even in among the next one. Their timestamps tell them apart."""

    def __init__(self, played: Callable[[], None]) -> None:
        self._played = played
        self._reply: Reply | None = None
        self._next_ms = 0
        self._stale_next_ms: int | None = None

    @property
    def is_open(self) -> bool:
        return self._reply is not None

    def begin(self) -> Reply:
        self._stale_next_ms = self._next_ms if self._reply and self._next_ms else None
        self.end()
        self._reply, self._next_ms = Reply(self._played), 0
        return self._reply

    def add(self, chunk: Event) -> None:
        audio_format, pcm = fields.audio_format(chunk), chunk.payload or b""
        length_ms = 1000 * (len(pcm) // audio_format.frame_bytes) // audio_format.rate
        at_ms = chunk.data.get("timestamp")
        at_ms = at_ms if type(at_ms) is int else self._next_ms
        if self._is_stale(at_ms):
            self._stale_next_ms = at_ms + length_ms
        elif self._reply:
            self._next_ms = at_ms + length_ms
            self._reply.put(audio_format, pcm)

    def stop(self, event: Event) -> bool:
        """Whether it ended the current reply."""
        at_ms = event.data.get("timestamp")
        if type(at_ms) is int and self._is_stale(at_ms):
            self._stale_next_ms = None
            return False
        self.end()
        return True

    def end(self) -> None:
        if self._reply:
            self._reply.end()
        self._reply = None

    def _is_stale(self, at_ms: int) -> bool:
        return self._stale_next_ms is not None and abs(at_ms - self._stale_next_ms) < abs(at_ms - self._next_ms)
