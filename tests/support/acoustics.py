"""Simulated rooms: reverberation, distance and noise."""

import numpy as np

RATE = 16000
CRITICAL_DISTANCE_M = 1.5  # where the direct sound is as loud as the reverberation
QUIET_LEAD_S = 3
TALKER_LEVEL = 0.03  # across a room


def room_response(seed, direct_db):
    """The direct sound as it is, and `direct_db` below it 0.4 s of noise that decays by 60 dB."""
    length = round(0.4 * RATE)
    response = np.random.default_rng(seed).normal(size=length) * 1000 ** (-np.arange(length) / length)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response[1:])
    response[0] = 1
    return response


def reverberated(speech, seed, direct_db=3):
    response = room_response(seed, direct_db)
    size = len(speech) + len(response)
    return np.fft.irfft(np.fft.rfft(speech, size) * np.fft.rfft(response, size), size)


def in_room(speech, seed, direct_db=3):
    """Speech across a room, with the peak that it had."""
    heard = reverberated(speech, seed, direct_db)
    return heard * np.abs(speech).max() / np.abs(heard).max()


def pink_noise(samples, seed):
    """Noise with a power of 1, which falls by 3 dB an octave from 100 Hz up."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=samples))
    noise = np.fft.irfft(spectrum / np.maximum(np.fft.rfftfreq(samples, 1 / RATE), 100) ** 0.5, samples)
    return noise / noise.std()


def at_microphone(speech, distance_m, seed, gain_db=0, noise_db=-30, delay_s=0):
    """Speech as a microphone at this distance gets it, after a while of noise. Levels are against the speech at 1 m."""
    direct_db = 20 * np.log10(CRITICAL_DISTANCE_M / distance_m)
    heard = reverberated(speech / speech.std(), seed, direct_db) / distance_m
    heard = np.pad(heard, (round((QUIET_LEAD_S + delay_s) * RATE), RATE // 4))
    heard += 10 ** (noise_db / 20) * pink_noise(len(heard), seed + 1)
    return (0.02 * 10 ** (gain_db / 20) * heard).astype(np.float32)


def speech_level(samples):
    """The RMS of the louder half of the 20 ms frames."""
    power = np.sort((samples[: len(samples) // 320 * 320].reshape(-1, 320) ** 2).mean(axis=1))
    return float(np.sqrt(power[len(power) // 2 :].mean()))


def with_television(speech, programme, below_db, seed):
    """The speech across a room, with its pauses, and all along a programme from further off. None is no programme."""
    heard = reverberated(speech, seed)
    level = speech_level(heard[np.flatnonzero(speech)[0] : np.flatnonzero(speech)[-1]])
    heard = TALKER_LEVEL * heard / level + 1e-4 * pink_noise(len(heard), seed)
    if below_db is not None:
        start = np.random.default_rng(seed).integers(len(programme))
        television = reverberated(np.resize(np.roll(programme, -start), len(heard) + RATE), seed + 1, direct_db=-3)
        television = television[RATE:][: len(heard)]
        heard += TALKER_LEVEL * 10 ** (-below_db / 20) * television / speech_level(television)
    return heard.astype(np.float32)
