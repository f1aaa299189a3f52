"""The microphone's level, for whoever watches it. With nobody watching, nothing is computed."""

import math

import numpy as np

from nookvox.core.audio.pcm import Framer, Samples
from nookvox.satellite.subscribers import Subscribers

LEVEL_SAMPLES = 1280  # as often as the wake word is scored
SILENCE_DB = -100  # below the smallest 16-bit sample, so only zeros reach it


def decibels(amplitude: float) -> float:
    """An amplitude against full scale."""
    return round(20 * math.log10(max(amplitude, 10 ** (SILENCE_DB / 20))), 1)


class LevelMeter:
    """Tells its watchers the peak of every 80 ms, in decibels."""

    def __init__(self) -> None:
        self.watchers: Subscribers[float] = Subscribers()
        self._framer = Framer(LEVEL_SAMPLES)

    def hear(self, samples: Samples) -> None:
        if self.watchers:
            for frame in self._framer.frames(samples):
                self.watchers.tell(decibels(float(np.abs(frame).max())))
