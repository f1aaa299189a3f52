"""Notices when a sound stands out from what is left of the speaker's echo."""

from collections import deque

from nookvox.core.audio.pcm import Samples

# Both in steps of 80 ms.
SETTLING_STEPS = 7  # the echo canceller is still learning
BACKGROUND_STEPS = 25
RISE = 6  # times the power of what is left of the echo
MIN_POWER = 1e-7


class Onsets:
    """Follows the level during one reply, ring or piece of music."""

    def __init__(self) -> None:
        self._steps = 0
        self._powers: deque[float] = deque(maxlen=BACKGROUND_STEPS)

    def stands_out(self, step: Samples) -> bool:
        self._steps += 1
        if self._steps <= SETTLING_STEPS or not len(step):
            return False
        power, before = float(step @ step) / len(step), sorted(self._powers)
        self._powers.append(power)
        return bool(before) and power > max(MIN_POWER, RISE * before[3 * (len(before) - 1) // 4])
