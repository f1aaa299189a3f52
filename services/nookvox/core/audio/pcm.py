"""Converts PCM bytes to samples and back. Inside nookvox, audio is mono float32 between -1 and 1."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from nookvox.core import limits
from nookvox.core.errors import RequestError

Samples = NDArray[np.float32]

SPEECH_RATE_HZ = 16_000
MIN_CORRELATED_FRAMES = 64
INVERTED_CORRELATION = -0.9  # spaced microphones in a room stay far above this
NO_SAMPLES: Samples = np.zeros(0, np.float32)


@dataclass(frozen=True)
class PcmFormat:
    """The layout of raw audio: samples per second, bytes per sample, and channels.

    Samples are little-endian and interleaved. As in WAV files, 8-bit samples are unsigned and wider ones signed.
    """

    rate: int
    width: int = 2
    channels: int = 1

    def __post_init__(self) -> None:
        for name, low, high in (
            ("rate", limits.MIN_RATE_HZ, limits.MAX_RATE_HZ),
            ("width", 1, limits.MAX_WIDTH_BYTES),
            ("channels", 1, limits.MAX_CHANNELS),
        ):
            value = getattr(self, name)
            if type(value) is not int or not low <= value <= high:
                raise RequestError(f'audio "{name}" is {value!r:.40}. Send a whole number from {low} to {high}.')

    @property
    def frame_bytes(self) -> int:
        return self.width * self.channels

    @property
    def bytes_per_second(self) -> int:
        return self.rate * self.frame_bytes


SPEECH_FORMAT = PcmFormat(SPEECH_RATE_HZ)


def to_samples(pcm: bytes, width: int = 2, channels: int = 1) -> Samples:
    """Convert whole frames of PCM to samples, with the channels averaged."""
    if width == 1:
        values = np.frombuffer(pcm, np.uint8).astype(np.float32) - 128
    elif width == 3:
        triples = np.frombuffer(pcm, np.uint8).reshape(-1, 3)
        values = (np.pad(triples, ((0, 0), (1, 0))).view("<i4")[:, 0] >> 8).astype(np.float32)
    else:
        values = np.frombuffer(pcm, f"<i{width}").astype(np.float32)
    values /= 2 ** (8 * width - 1)
    return values if channels == 1 else downmix(values.reshape(-1, channels).T)


def downmix(channels: Samples) -> Samples:
    """Average the channels, which are rows. One that is the first upside down would cancel it, and so is turned."""
    sizes = np.linalg.norm(channels, axis=1)
    is_long_enough = channels.shape[1] >= MIN_CORRELATED_FRAMES  # a few samples can be opposed by chance
    is_inverted = is_long_enough & (channels @ channels[0] < INVERTED_CORRELATION * sizes * sizes[0])
    return np.asarray(np.where(is_inverted, -1, 1) @ channels / len(channels), np.float32)


def to_pcm(samples: Samples, width: int = 2, channels: int = 1) -> bytes:
    """Convert samples to PCM, clipped to full scale and copied to each channel."""
    full_scale = 2 ** (8 * width - 1)
    values = np.clip(np.rint(samples.astype(np.float64) * full_scale), -full_scale, full_scale - 1)
    whole = np.repeat(values + 128 if width == 1 else values, channels).astype("<i4")
    return whole.view(np.uint8).reshape(-1, 4)[:, :width].tobytes()


def resample(samples: Samples, from_hz: int, to_hz: int) -> Samples:
    return samples if from_hz == to_hz else np.asarray(soxr.resample(samples, from_hz, to_hz), np.float32)


class Decoder:
    """Turns one stream of PCM chunks, cut anywhere, into mono samples at one rate."""

    def __init__(self, source: PcmFormat, rate_hz: int = SPEECH_RATE_HZ) -> None:
        self.source = source
        self._partial_frame = b""
        self._resampler = None if source.rate == rate_hz else soxr.ResampleStream(source.rate, rate_hz, 1)

    def decode(self, pcm: bytes) -> Samples:
        pcm = self._partial_frame + pcm
        whole = len(pcm) - len(pcm) % self.source.frame_bytes
        self._partial_frame = pcm[whole:]
        samples = to_samples(pcm[:whole], self.source.width, self.source.channels)
        return samples if self._resampler is None else self._resampler.resample_chunk(samples)

    def decode_by_seconds(self, pcm: bytes) -> Iterator[Samples]:
        """Decode a chunk one second at a time, so that a huge chunk takes no more memory than many small ones."""
        step = self.source.bytes_per_second
        return (self.decode(pcm[start : start + step]) for start in range(0, len(pcm), step))

    def finish(self) -> Samples:
        """End the stream, and return the samples that the resampler still holds."""
        return NO_SAMPLES if self._resampler is None else self._resampler.resample_chunk(NO_SAMPLES, last=True)


class Framer:
    """Regroups a stream of samples into frames of one length."""

    def __init__(self, frame_samples: int) -> None:
        self._frame_samples = frame_samples
        self._rest = NO_SAMPLES

    def frames(self, samples: Samples) -> Samples:
        """Add samples, and return one row for each frame that is now complete."""
        joined = np.concatenate([self._rest, samples])
        whole = len(joined) - len(joined) % self._frame_samples
        self._rest = joined[whole:]
        return joined[:whole].reshape(-1, self._frame_samples)
