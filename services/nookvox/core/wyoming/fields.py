"""Checked access to the fields of events. The wyoming classes take any value in any field."""

from collections.abc import Iterator
from typing import TypeVar

from wyoming.audio import AudioChunk, AudioStart
from wyoming.event import Event

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Decoder, PcmFormat, Samples
from nookvox.core.errors import RequestError

T = TypeVar("T", str, int, bool, list[object], dict[str, object])

_KIND_NAMES = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


def optional(event: Event, name: str, kind: type[T]) -> T | None:
    """The field's value, or None if it is absent. A value of another type raises RequestError."""
    value = event.data.get(name)
    if value is None or isinstance(value, kind):
        return value
    raise RequestError(f'{event.type}: "{name}" is {value!r:.40}. Send {_KIND_NAMES[kind]}.')


def required(event: Event, name: str, kind: type[T]) -> T:
    """The field's value. One that is absent or of another type raises RequestError."""
    value = optional(event, name, kind)
    if value is None:
        raise RequestError(f'{event.type}: "{name}" is missing.')
    return value


def audio_format(event: Event) -> PcmFormat:
    return PcmFormat(*(required(event, name, int) for name in ("rate", "width", "channels")))


def audio_start(of: PcmFormat) -> AudioStart:
    return AudioStart(of.rate, of.width, of.channels)


def audio_chunk(of: PcmFormat, pcm: bytes) -> AudioChunk:
    return AudioChunk(of.rate, of.width, of.channels, pcm)


class ChunkDecoder:
    """Turns `audio-chunk` events into samples. Each chunk states its own format, so `audio-start` is not needed."""

    def __init__(self, rate_hz: int = SPEECH_RATE_HZ) -> None:
        self._rate_hz = rate_hz
        self._decoder: Decoder | None = None

    def decode(self, chunk: Event) -> Iterator[Samples]:
        source = audio_format(chunk)
        if self._decoder is None or self._decoder.source != source:
            self._decoder = Decoder(source, self._rate_hz)
        return self._decoder.decode_by_seconds(chunk.payload or b"")

    def finish(self) -> Samples:
        decoder, self._decoder = self._decoder, None
        return decoder.finish() if decoder else NO_SAMPLES
