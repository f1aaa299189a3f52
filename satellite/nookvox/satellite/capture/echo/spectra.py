"""The short-time Fourier transform in which the echo is subtracted, and its inverse."""

import numpy as np
from numpy.typing import NDArray

from nookvox.core.audio.pcm import Samples

Spectra = NDArray[np.complex64]  # frames by bands
Positions = NDArray[np.float64]  # in samples, and between them

HOP_SAMPLES = 320
OVERLAP = 3  # the least at which the window's squares add up to a constant
WINDOW_SAMPLES = OVERLAP * HOP_SAMPLES
LATENCY_SAMPLES = WINDOW_SAMPLES - HOP_SAMPLES
BANDS = WINDOW_SAMPLES // 2 + 1
RADIANS_PER_SAMPLE = np.linspace(0, np.pi, BANDS, dtype=np.float32)  # of each band

_WINDOW = (np.hanning(WINDOW_SAMPLES + 1)[:-1] * np.sqrt(8 / 3 / OVERLAP)).astype(np.float32)
_FROM_END = np.arange(-WINDOW_SAMPLES, 0)


def analyse(audio: Samples, ends: Positions) -> Spectra:
    """The frames that end at these positions in the audio. A fraction of a sample becomes a turn of the phases."""
    whole = np.rint(ends).astype(np.intp)
    spectra = np.asarray(np.fft.rfft(audio[whole[:, None] + _FROM_END] * _WINDOW), np.complex64)
    if (fractions := (ends - whole).astype(np.float32)).any():
        angles, turns = fractions[:, None] * RADIANS_PER_SAMPLE, np.empty_like(spectra)
        turns.real, turns.imag = np.cos(angles), np.sin(angles)
        spectra *= turns
    return spectra


def power(spectra: Spectra) -> NDArray[np.float32]:
    return np.asarray(np.abs(spectra) ** 2)


class Synthesis:
    """Turns one stream's spectra back into samples, which come `LATENCY_SAMPLES` late."""

    def __init__(self) -> None:
        self._overlap = np.zeros(LATENCY_SAMPLES, np.float32)

    def samples(self, spectra: Spectra) -> Samples:
        count = len(spectra) * HOP_SAMPLES
        audio = np.concatenate([self._overlap, np.zeros(count, np.float32)])
        for index, frame in enumerate(np.fft.irfft(spectra, WINDOW_SAMPLES) * _WINDOW):
            audio[index * HOP_SAMPLES :][:WINDOW_SAMPLES] += frame
        self._overlap = audio[count:]
        return audio[:count]
