"""Measures how clearly a microphone heard a word, in a way that its gain and its tone do not change.

Loudness cannot tell which satellite is nearest, as their gains differ. Reverberation can, and it shows in two ways:
it fills the gap after each syllable, and it smears the pulses of the vocal cords within one. The word's lead over the
noise counts for a little too. Alone, that would favour a far satellite in a quieter corner.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples

NEEDED_SAMPLES = 3 * SPEECH_RATE_HZ  # before the detection: the word, and the noise before it
WORD_SAMPLES = 22400  # 1.4 s, as a model can fire well after its word
PULSE_WEIGHT, LEAD_WEIGHT = 2, 0.12  # against the fall

LEVEL_WINDOW_SAMPLES = 256
BAND_EDGES = (3, 8, 14, 22, 32, 46, 64)  # in steps of 62.5 Hz, to 4 kHz, which every microphone passes
FALL_FRAMES = 5  # 40 ms
NOISE_PERCENTILE = 20
LEAST_POWER_SHARE = 1e-6  # of a band's peak; the silence of a noise gate is no sign of nearness

PULSE_WINDOW_SAMPLES = 512
PULSE_BINS = slice(8, 128)  # 250 Hz to 4 kHz
ENVELOPE_BINS = 13  # 400 Hz, which spans the harmonics of any voice
LOUD_PERCENTILE = 70
TINY = 1e-20


def clarity_db(audio: Samples) -> float:
    """The clarity of the word at the end of this audio. It only means something beside others of the same word."""
    word = audio[-WORD_SAMPLES:]
    if len(word) < 2 * PULSE_WINDOW_SAMPLES or not word.any():
        return 0.0
    power, word_power = _band_powers(audio), _band_powers(word)
    floor = LEAST_POWER_SHARE * word_power.max(axis=0) + TINY
    noise = np.percentile(power, NOISE_PERCENTILE, axis=0)
    lead_db = float(_db((word_power.mean(axis=0) + floor) / (noise + floor)).mean())
    return _fall_db(word_power + floor) + PULSE_WEIGHT * _pulse_sharpness_db(word) + LEAD_WEIGHT * lead_db


def _fall_db(power: NDArray[np.float64]) -> float:
    """How far each band's level falls just after a loud moment."""
    before, after = power[:-FALL_FRAMES], power[FALL_FRAMES:]
    return float(np.average(np.maximum(_db(before / after), 0), axis=0, weights=np.sqrt(before)).mean())


def _pulse_sharpness_db(word: Samples) -> float:
    """The kurtosis of the loud frames, once the vowel's and the microphone's tone are taken out of them."""
    spectra = _spectra(word, PULSE_WINDOW_SAMPLES)[:, PULSE_BINS]
    power = np.abs(spectra) ** 2
    is_loud = power.sum(axis=1) >= np.percentile(power.sum(axis=1), LOUD_PERCENTILE)
    padded = np.pad(power[is_loud], ((0, 0), (ENVELOPE_BINS // 2,) * 2), mode="edge")
    envelope = sliding_window_view(padded, ENVELOPE_BINS, axis=1).mean(axis=2) + TINY
    pulses = np.abs(np.fft.ifft(spectra[is_loud] / np.sqrt(envelope), PULSE_WINDOW_SAMPLES // 2)) ** 2 + TINY
    return float(_db(np.mean((pulses**2).mean(axis=1) / pulses.mean(axis=1) ** 2)))


def _band_powers(audio: Samples) -> NDArray[np.float64]:
    power = np.abs(_spectra(audio, LEVEL_WINDOW_SAMPLES)[:, : BAND_EDGES[-1]]) ** 2
    return np.asarray(np.add.reduceat(power, BAND_EDGES[:-1], axis=1))


def _spectra(audio: Samples, window_samples: int) -> NDArray[np.complex128]:
    """Of frames that overlap by half."""
    frames = sliding_window_view(audio, window_samples)[:: window_samples // 2]
    return np.asarray(np.fft.rfft(frames * np.hanning(window_samples)))


def _db(ratio: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(10 * np.log10(ratio))
