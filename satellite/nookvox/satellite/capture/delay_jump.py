"""Notices when the echo's delay jumps, as it does each time that a busy host lets the speaker's buffer run dry."""

import numpy as np

from nookvox.core.audio.pcm import Samples

WINDOW_SAMPLES = 1600
MAX_JUMP_SAMPLES = 1600
POOR_SHARE = 0.05  # of the predicted echo's energy; if less than this is left, the prediction is right
MIN_LIKENESS = 0.8  # squared correlation; somebody who talks over the echo keeps it lower


class DelayJumpDetector:
    """Compares the microphone with the echo that the canceller predicts, shifted by up to 0.1 s either way."""

    def __init__(self) -> None:
        self._heard = self._predicted = np.zeros(WINDOW_SAMPLES + MAX_JUMP_SAMPLES, np.float32)

    def jump_samples(self, heard: Samples, predicted: Samples) -> int:
        """Take a step of each. Return how much later than predicted the echo has become, or 0."""
        self._heard = np.concatenate([self._heard[len(heard) :], heard])
        self._predicted = np.concatenate([self._predicted[len(heard) :], predicted])
        left = heard - predicted
        if left @ left <= POOR_SHARE * (predicted @ predicted):
            return 0
        later, earlier = _likeness(self._heard, self._predicted), _likeness(self._predicted, self._heard)
        best = max(later.max(), earlier.max())
        if best < MIN_LIKENESS or 1 - best > (1 - later[0]) / 4:
            return 0
        return int(later.argmax()) if later.max() == best else -int(earlier.argmax())


def _likeness(audio: Samples, other: Samples) -> Samples:
    """How like the end of `audio` the other is, for each number of samples by which that comes earlier."""
    window = audio[-WINDOW_SAMPLES:]
    sums = np.cumsum(np.pad(other, (1, 0)).astype(np.float64) ** 2)
    energies = (sums[WINDOW_SAMPLES:] - sums[:-WINDOW_SAMPLES]) * float(window @ window)
    likeness = np.maximum(np.correlate(other, window), 0) ** 2 / (energies + 1e-12)
    return np.asarray(likeness[::-1], np.float32)
