"""Made-up music: drums, a bass line, chords and a melody, which never repeat exactly."""

import numpy as np

RATE = 16000
SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
PEAK = 0.8


def _pitch_hz(degree, lowest_hz):
    return lowest_hz * 2 ** ((SCALE[degree % 7] + 12 * (degree // 7)) / 12)


def _note(pitch_hz, seconds, decay_s, darkness, vibrato=0.0):
    time_s = np.arange(round(seconds * RATE)) / RATE
    phase = 2 * np.pi * pitch_hz * (time_s + vibrato * np.sin(2 * np.pi * 5.5 * time_s) / (2 * np.pi * 5.5))
    harmonics = range(1, min(16, int(0.45 * RATE / pitch_hz)) + 1)
    wave = sum(np.sin((number * phase).astype(np.float32)) / number**darkness for number in harmonics)
    return wave * np.exp(-time_s / decay_s) * np.minimum(1, np.minimum(time_s, time_s[::-1]) / 0.01)


def _drums(step, chance):
    time_s = np.arange(RATE // 4) / RATE
    noise = chance.normal(size=len(time_s) + 1)
    kick = np.sin(2 * np.pi * (50 * time_s + 2 * (1 - np.exp(-time_s / 0.03)))) * np.exp(-time_s / 0.07)
    snare, hat = 0.5 * noise[1:] * np.exp(-time_s / 0.05), 0.1 * np.diff(noise) * np.exp(-time_s / 0.02)
    return hat + kick * (step % 4 == 0) + snare * (step % 4 == 2)


def song(seconds, seed):
    """Its key, its tempo and its notes follow from the seed."""
    chance = np.random.default_rng(seed)
    step_s, key_hz = 30 / chance.uniform(85, 135), 55 * 2 ** chance.uniform(0, 1)
    music, root, melody = np.zeros(round((seconds + 4) * RATE)), 0, 7
    for step in range(int(seconds / step_s) + 1):
        parts = [_drums(step, chance)]
        if step % 8 == 0:
            root = chance.integers(7)
            parts += [0.2 * _note(_pitch_hz(root + up, 2 * key_hz), 8 * step_s, 2, 1.2) for up in (0, 2, 4)]
        parts.append(0.4 * _note(_pitch_hz(root, key_hz), step_s, 0.3, 1.5))
        if chance.random() < 0.7:
            melody = np.clip(melody + chance.integers(-2, 3), 0, 12)
            parts.append(0.35 * _note(_pitch_hz(melody, 4 * key_hz), 1.5 * step_s, 0.5, 1, vibrato=0.008))
        for part in parts:
            music[round(step * step_s * RATE) :][: len(part)] += part
    return (PEAK * music[: round(seconds * RATE)] / np.abs(music).max()).astype(np.float32)
