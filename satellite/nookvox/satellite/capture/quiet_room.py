"""Tells whether the room has been quiet for a while. Steady noise, such as a fan's, counts as quiet."""

import math

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples

QUIET_S = 2
MAX_POWER_RANGE = 4  # 6 dB between the loudest chunk and the softest
MIN_POWER = 1e-10  # below the smallest 16-bit sample


class QuietRoom:
    """Follows the level of the microphone's chunks. Any rise or fall starts the count again."""

    def __init__(self) -> None:
        self.restart()

    @property
    def is_quiet(self) -> bool:
        return self._samples >= QUIET_S * SPEECH_RATE_HZ

    def restart(self) -> None:
        self._samples = 0
        self._least, self._most = math.inf, 0.0

    def hear(self, samples: Samples) -> None:
        if not len(samples):
            return
        power = float(samples @ samples) / len(samples) + MIN_POWER
        self._least, self._most = min(self._least, power), max(self._most, power)
        self._samples += len(samples)
        if self._most > MAX_POWER_RANGE * self._least:
            self.restart()
