"""Made-up household sounds: steady noise, music, and clatter. None of them may wake a model, or hide its word."""

import numpy as np
from numpy.typing import NDArray

from nookvox.core.audio.pcm import SPEECH_RATE_HZ

Signal = NDArray[np.float64]
CONTROL_SAMPLES = 160  # pitch and level change at most this often


def random_gains(bins: int, spread_db: float, rng: np.random.Generator) -> Signal:
    """A smooth random equaliser, as the gain of each bin of a spectrum."""
    points = np.geomspace(60, SPEECH_RATE_HZ / 2, 10)
    gains_db = np.interp(np.linspace(0, SPEECH_RATE_HZ / 2, bins), points, rng.normal(0, spread_db, len(points)))
    return np.asarray(10 ** (gains_db / 20))


def steady(length: int, rng: np.random.Generator) -> Signal:
    """Hiss, a fan or a rumble."""
    size = 1 << (min(length, 2**15) - 1).bit_length()
    spectrum = np.fft.rfft(rng.normal(size=size))
    slope = np.maximum(np.fft.rfftfreq(size, 1 / SPEECH_RATE_HZ), 60) ** -rng.uniform(0, 1.2)
    return np.resize(np.fft.irfft(spectrum * slope * random_gains(len(slope), 6, rng), size), length)


def music(length: int, rng: np.random.Generator) -> Signal:
    """A few instruments that play random notes, over a beat."""
    beat = round(SPEECH_RATE_HZ * rng.uniform(0.12, 0.5))
    mix = np.zeros(length)
    for _ in range(rng.integers(1, 4)):
        lowest_hz, note = rng.uniform(60, 500), beat * int(rng.integers(1, 4))
        pitch_hz = np.repeat(lowest_hz * 2 ** (rng.integers(0, 13, length // note + 1) / 12), note)[:length]
        mix += _tone(pitch_hz, rng) * np.resize(np.exp(-np.linspace(0, rng.uniform(0, 5), note)), length)
    drum = rng.normal(size=length) * np.resize(np.exp(-np.linspace(0, 20, beat)), length)
    return np.asarray(mix + rng.uniform(0, 1.5) * drum)


def clatter(length: int, rng: np.random.Generator) -> Signal:
    """Knocks, splashes, barks and cries, at random times."""
    mix = np.zeros(length)
    for start in rng.integers(length, size=1 + int(length / SPEECH_RATE_HZ * rng.uniform(0.5, 3))):
        size = min(length - int(start), round(SPEECH_RATE_HZ * 2 ** rng.uniform(-4.5, 0.3)))
        if size < CONTROL_SAMPLES:
            continue
        along = np.linspace(0, 1, size)
        glide = np.interp(along, np.linspace(0, 1, 4), rng.normal(0, 0.3, 4))
        sound = _tone(2 ** (rng.uniform(7, 10.5) + glide), rng) if rng.random() < 0.5 else steady(size, rng)
        envelope = np.minimum(1, along / rng.uniform(0.005, 0.3)) * (1 - along) ** rng.uniform(0.3, 5)
        mix[start : start + size] += sound / sound.std() * envelope * 10 ** rng.uniform(-0.7, 0)
    return mix


def _tone(pitch_hz: Signal, rng: np.random.Generator) -> Signal:
    """A tone with random overtones, which follows this pitch for each sample."""
    harmonics = np.arange(1, 2 + int(4000 / pitch_hz.max()))
    strengths = rng.random(len(harmonics)) / harmonics ** rng.uniform(0, 1.5)
    period = np.fft.irfft(np.concatenate([[0], strengths]), 1024)
    return np.asarray(period[(np.cumsum(pitch_hz) * 1024 / SPEECH_RATE_HZ).astype(int) % 1024] / period.std())
