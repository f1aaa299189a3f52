"""Encodes speech into the audio formats of OpenAI's API, while it is being made."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import av.filter
import numpy as np

from nookvox.core.audio.pcm import Samples

RATE_HZ = 24_000  # OpenAI's; clients that ask for pcm count on it
# Container, codec and bits per second.
FORMATS = {
    "mp3": ("mp3", "libmp3lame", 64_000),
    "opus": ("ogg", "libopus", 32_000),
    "aac": ("adts", "aac", 64_000),
    "flac": ("flac", "flac", 0),
    "wav": ("wav", "pcm_s16le", 0),
    "pcm": ("s16le", "pcm_s16le", 0),
}
# Players cannot open a file that has only a few frames, or none, as for a text with nothing to say.
MIN_SAMPLES = RATE_HZ // 4
# By default each packet waits for a buffer. bitexact leaves out tags, as many clients take a WAV header for 44 bytes.
OPTIONS = {"flush_packets": "1", "fflags": "+bitexact"}
OGG_OPTIONS = OPTIONS | {"page_duration": "100000"}  # microseconds; by default a page waits for a second of sound


class _UnseekableSink:
    """The file that FFmpeg writes to. It cannot seek, so FFmpeg does not go back to headers that have been sent."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, data: bytes) -> int:
        self.parts.append(data)
        return len(data)


class Encoder:
    """Encodes one stream of samples at RATE_HZ. `add` and `finish` return the bytes that are ready to send."""

    def __init__(self, name: str, speed: float) -> None:
        container, codec, bit_rate = FORMATS[name]
        self._sink = _UnseekableSink()
        options = OGG_OPTIONS if container == "ogg" else OPTIONS
        self._container = av.open(self._sink, "w", format=container, container_options=options)
        stream = self._container.add_stream(codec, rate=RATE_HZ, layout="mono")
        assert isinstance(stream, av.AudioStream)
        self._stream = stream
        if bit_rate:
            stream.bit_rate = bit_rate
        if name == "flac":
            stream.format = av.AudioFormat("s16")
        self._container.start_encoding()
        self._tempo = None if speed == 1 else _tempo_filter(speed)
        self._samples_in = self._samples_out = 0

    def add(self, samples: Samples) -> bytes:
        if len(samples):
            self._encode(self._change_tempo(_frame(samples, self._samples_in)))
            self._samples_in += len(samples)
        return self._take_output()

    def finish(self) -> bytes:
        self._encode(self._change_tempo(None))
        if (missing := MIN_SAMPLES - self._samples_out) > 0:
            self._encode([_frame(np.zeros(missing, np.float32), self._samples_out)])
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._take_output()

    def _encode(self, frames: Iterable[av.AudioFrame]) -> None:
        for output in frames:
            output.pts = self._samples_out
            self._samples_out += output.samples
            self._container.mux(self._stream.encode(output))

    def _change_tempo(self, frame: av.AudioFrame | None) -> Iterator[av.AudioFrame]:
        if self._tempo is None:
            yield from [frame] if frame else []
            return
        self._tempo.push(frame)
        while True:
            try:
                output = self._tempo.pull()
            except (BlockingIOError, EOFError):
                return
            assert isinstance(output, av.AudioFrame)
            yield output

    def _take_output(self) -> bytes:
        parts, self._sink.parts = self._sink.parts, []
        return b"".join(parts)


def _frame(samples: Samples, position: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, frame.time_base, frame.pts = RATE_HZ, Fraction(1, RATE_HZ), position
    return frame


def _tempo_filter(speed: float) -> av.filter.Graph:
    """An FFmpeg filter that changes the speed and keeps the pitch.

    Piper's own length scale falls short of fast speeds, as it rounds each sound up to whole frames. One atempo filter
    covers 0.5 to 2 well, so other speeds get two.
    """
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=RATE_HZ, format="flt", layout="mono", time_base=Fraction(1, RATE_HZ))
    factors = [speed] if 0.5 <= speed <= 2 else [math.sqrt(speed)] * 2
    graph.link_nodes(
        source, *(graph.add("atempo", str(each)) for each in factors), graph.add("abuffersink")
    ).configure()
    return graph
