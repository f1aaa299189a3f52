"""Sorts the audio from Home Assistant into its replies and announcements.

Several can arrive at once, with their chunks mixed, and none has an id. Each chunk's timestamp carries on from the one
before it in the same stream, and that tells them apart.
"""

from dataclasses import dataclass

from wyoming.event import Event

from nookvox.core.wyoming import fields
from nookvox.satellite.playback.reply import Reply

MAX_OPEN_STREAMS = 4  # a voice that fails never ends its stream


@dataclass
class _Stream:
    reply: Reply
    answers_turn: bool
    next_ms: int = 0


class ReplySorter:
    """The streams of one connection that have begun and not yet ended."""

    def __init__(self) -> None:
        self._streams: list[_Stream] = []  # the latest to begin or to get a chunk is first, and wins a tie

    def begin(self, reply: Reply, *, answers_turn: bool) -> None:
        """Take an `audio-start`."""
        self._streams.insert(0, _Stream(reply, answers_turn))
        if len(self._streams) > MAX_OPEN_STREAMS:
            self._streams.pop().reply.end()

    def add(self, chunk: Event) -> None:
        """Take an `audio-chunk`."""
        audio_format, pcm = fields.audio_format(chunk), chunk.payload or b""
        if stream := self._take(chunk):
            stream.next_ms += 1000 * (len(pcm) // audio_format.frame_bytes) // audio_format.rate
            stream.reply.put(audio_format, pcm)
            self._streams.insert(0, stream)

    def stop(self, event: Event) -> Reply | None:
        """Take an `audio-stop`, and return the reply that it completes."""
        if is_end_of_announcement(event):
            self._streams.sort(key=lambda stream: stream.answers_turn)
        if stream := self._take(event):
            stream.reply.end()
        return stream.reply if stream else None

    def end_all(self) -> None:
        while self._streams:
            self._streams.pop().reply.end()

    def _take(self, event: Event) -> _Stream | None:
        """Remove and return the stream that this event carries on."""
        if not self._streams:
            return None
        at_ms = event.data.get("timestamp")
        if type(at_ms) is not int:
            return self._streams.pop(0)
        distances_ms = [abs(stream.next_ms - at_ms) for stream in self._streams]
        stream = self._streams.pop(distances_ms.index(min(distances_ms)))
        stream.next_ms = at_ms
        return stream


def is_end_of_announcement(audio_stop: Event) -> bool:
    """Home Assistant gives a timestamp at the end of a reply, and none at the end of an announcement."""
    return audio_stop.data.get("timestamp") is None
