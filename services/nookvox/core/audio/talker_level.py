"""The level by which a talker is told from talk in the background, such as a television's."""

import math
from collections import deque

import numpy as np

from nookvox.core.audio.pcm import Framer, Samples
from nookvox.core.audio.speech import FRAME_SAMPLES

SMOOTHED_FRAMES = 14  # 0.45 s: a soft syllable shares it with a loud one, and a clatter counts for little
# Where the level first and last reaches the talker's, the speech may go on for this long before and after.
HEAD_FRAMES, TAIL_FRAMES = 7, 9
VOICE_BINS = slice(3, 36)  # 90 to 1,100 Hz: most of a voice's power, and little of the chime's or of crockery's
MIN_POWER = 1e-12

_WINDOW = np.hanning(FRAME_SAMPLES) / FRAME_SAMPLES


class SmoothedLevel:
    """The level of a stream over its latest 0.45 s, at each of the voice detector's frames."""

    def __init__(self) -> None:
        self._framer = Framer(FRAME_SAMPLES)
        self._powers: deque[float] = deque(maxlen=SMOOTHED_FRAMES)

    def hear(self, samples: Samples) -> list[tuple[float, float]]:
        """For each frame that these samples complete: its own level, and the smoothed one, in decibels."""
        levels = []
        for frame in self._framer.frames(samples):
            power = float((np.abs(np.fft.rfft(frame * _WINDOW)[VOICE_BINS]) ** 2).sum()) + MIN_POWER
            self._powers.append(power)
            levels.append((10 * math.log10(power), 10 * math.log10(sum(self._powers) / SMOOTHED_FRAMES)))
        return levels
