"""Measures how the echo lies against what was played: roughly from the audio, and finely from a predicted echo."""

from dataclasses import dataclass

import numpy as np

from nookvox.core.audio.pcm import Samples
from nookvox.satellite.capture.echo.spectra import RADIANS_PER_SAMPLE, Spectra, power

WHITENING = 0.8  # 1 would give the bands in which nothing is played as much say as the others
CLEAR_PEAK = 7  # times the correlation's root mean square
TAPER_SAMPLES = 64
MIN_LIKENESS, MIN_AGREEMENT = 0.5, 0.7
TINY = 1e-20


def find_in(played: Samples, heard: Samples, response: Samples | None = None) -> int | None:
    """Where in `played` the sound begins whose echo is `heard`, or None if no place stands out.

    The echo path's impulse response, if it is known, makes the result exact.
    """
    size = 1 << (len(played) - 1).bit_length()
    taper = np.minimum(1, np.minimum(np.arange(len(heard)), np.arange(len(heard))[::-1]) / TAPER_SAMPLES)
    cross = np.fft.rfft(played, size) * np.fft.rfft(heard * taper.astype(np.float32), size).conj()
    if response is not None:
        cross *= np.fft.rfft(response, size)
    correlation = np.fft.irfft(cross / (np.abs(cross) + TINY) ** WHITENING)[: len(played) - len(heard) + 1]
    start = int((np.abs(correlation) if response is None else correlation).argmax())
    return start if correlation[start] ** 2 > CLEAR_PEAK**2 * np.mean(correlation**2) else None


@dataclass(frozen=True)
class Match:
    """How a predicted echo compares with the microphone."""

    likeness: float  # the squared correlation, from 0 to 1
    gain: float  # by which the prediction would have to be multiplied
    late_samples: float  # of the real echo; only good up to about one sample


def compare(heard: Spectra, echo: Spectra) -> Match | None:
    """None if they do not match. The bands in which least is left count most, so a talker changes little."""
    cross, echo_power = (heard * echo.conj()).sum(axis=0), power(echo).sum(axis=0)
    weights = 1 / (power(heard - echo).sum(axis=0) + 1e-12)
    in_phase = max(0.0, float(weights @ cross.real))
    gain = in_phase / (float(weights @ echo_power) + TINY)
    likeness = gain * in_phase / (float(weights @ power(heard).sum(axis=0)) + TINY)
    # A wrong place still suits some bands, so the others must agree on the gain.
    if likeness < MIN_LIKENESS or cross.real.sum() < MIN_AGREEMENT * gain * echo_power.sum():
        return None
    slopes = weights * RADIANS_PER_SAMPLE
    return Match(likeness, gain, -float(slopes @ cross.imag) / (gain * float(slopes * RADIANS_PER_SAMPLE @ echo_power)))
