"""Puts takes into simulated rooms, as other people would say them, heard by other microphones over other noise."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.typing import NDArray

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.wake.training import noises
from nookvox.wake.training.noises import Signal

SCENE_SAMPLES = 2**17  # about 8 s; a power of two, for the Fourier transform
MAX_ECHO_S = 0.8
# A microphone with a noise gate is exactly silent between words. A model that has never met that misses its word there.
GATED_SHARE = 0.2
MAX_GATE_HOLD_S = 0.3
VOICE_SIZES = (0.8, 1.28)  # a take played this much faster is a smaller person's: higher, with a shorter throat


def as_another_person(take: Samples, rng: np.random.Generator) -> Samples:
    """The take at another pitch and pace, and with a loudness of about 1."""
    speed = np.exp(rng.uniform(*np.log(VOICE_SIZES)))
    changed = soxr.resample(take, SPEECH_RATE_HZ * speed, SPEECH_RATE_HZ, "LQ")
    swell = np.interp(np.linspace(0, 4, len(changed)), np.arange(5), 10 ** rng.normal(0, 0.12, 5))
    return np.asarray(changed * swell / max(changed.std(), 1e-6), np.float32)


def in_a_room(dry: Samples, talk: Sequence[Samples], rng: np.random.Generator) -> Samples:
    """A scene whose speech has a loudness of about 1, as a microphone gets it. `talk` may go on in the background."""
    spectrum = np.fft.rfft(dry, SCENE_SAMPLES) * _room(rng.uniform(-3, 12) if rng.random() < 0.65 else None, rng)
    kind = rng.random()
    if kind < 0.55:
        if kind < 0.25:
            chosen = (as_another_person(talk[at], rng) for at in rng.integers(len(talk), size=6))
            other: Signal = np.resize(np.concatenate(list(chosen), dtype=np.float64), SCENE_SAMPLES)
        else:
            other = (noises.music if kind < 0.4 else noises.clatter)(SCENE_SAMPLES, rng)
        spectrum += np.fft.rfft(_at(other, -rng.uniform(6, 25))) * _room(rng.uniform(-6, 6), rng)
    hertz = np.maximum(np.fft.rfftfreq(SCENE_SAMPLES, 1 / SPEECH_RATE_HZ), 1)
    microphone = noises.random_gains(len(hertz), rng.uniform(1, 6), rng) / (1 + (2 ** rng.uniform(5, 8.5) / hertz) ** 2)
    heard = np.fft.irfft(spectrum * microphone) + _at(noises.steady(SCENE_SAMPLES, rng), -rng.uniform(8, 55))
    if rng.random() < 0.15:  # a microphone that is overdriven
        heard = np.tanh(heard / (limit := rng.uniform(1, 3))) * limit
    if rng.random() < GATED_SHARE:
        heard *= _gate(dry, rng.uniform(0, MAX_GATE_HOLD_S))
    return np.asarray(np.clip(heard * 10 ** (rng.uniform(-46, -12) / 20), -1, 1), np.float32)


def in_a_quiet_room(dry: Samples, rng: np.random.Generator) -> Samples:
    """The same, from close by and with only a faint hiss."""
    heard = np.fft.irfft(np.fft.rfft(dry, SCENE_SAMPLES) * _room(12, rng)) + _at(noises.steady(SCENE_SAMPLES, rng), -40)
    return np.asarray(0.05 * heard, np.float32)


def noise_alone(rng: np.random.Generator) -> Samples:
    """A scene's worth of sound with no speech, for `in_a_room`."""
    make = (noises.music, noises.clatter, noises.clatter, noises.steady)[rng.integers(4)]
    return np.asarray(_at(make(SCENE_SAMPLES, rng), rng.uniform(-15, 3)), np.float32)


def _gate(dry: Samples, hold_s: float) -> NDArray[np.bool_]:
    """Whether a noise gate is open at each sample of the scene: during the dry sound, and for `hold_s` after it."""
    at = np.arange(SCENE_SAMPLES)
    last_sound = np.maximum.accumulate(np.where(np.isin(at, np.flatnonzero(dry)), at, -SCENE_SAMPLES))
    return np.asarray(at - last_sound <= hold_s * SPEECH_RATE_HZ)


def _room(direct_db: float | None, rng: np.random.Generator) -> Signal | float:
    """The spectrum of a room's response. Its reverberation is `direct_db` below the direct sound; None has none."""
    if direct_db is None:
        return 1
    length = round(SPEECH_RATE_HZ * rng.uniform(0.15, MAX_ECHO_S))
    response = rng.normal(size=length) * 1000 ** -np.linspace(0, 1, length)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(np.fft.rfft(response / np.linalg.norm(response), SCENE_SAMPLES))


def _at(signal: Signal, level_db: float) -> Signal:
    return np.asarray(signal / max(signal.std(), 1e-9) * 10 ** (level_db / 20))
