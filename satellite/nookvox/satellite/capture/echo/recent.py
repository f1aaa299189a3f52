"""A buffer for the last seconds of a stream."""

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples

KEPT_SAMPLES = 5 * SPEECH_RATE_HZ


class RecentAudio:
    """The latest samples of a stream, by position."""

    def __init__(self) -> None:
        self.end = 0  # the position just past the latest sample
        self._kept = np.zeros(KEPT_SAMPLES, np.float32)

    def add(self, samples: Samples) -> None:
        self.end += len(samples)
        if count := min(len(samples), KEPT_SAMPLES):
            self._kept[:-count] = self._kept[count:]
            self._kept[-count:] = samples[-count:]

    def samples(self, start: int, end: int) -> Samples:
        """This span, with silence for whatever is no longer kept or has not come yet."""
        span, oldest = np.zeros(end - start, np.float32), self.end - KEPT_SAMPLES
        first, last = max(start, oldest), min(end, self.end)
        if first < last:
            span[first - start : last - start] = self._kept[first - oldest : last - oldest]
        return span
