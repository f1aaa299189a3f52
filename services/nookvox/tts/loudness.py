"""A fixed gain for each voice, and a limiter. A stream cannot be scaled to its peak, which is not yet known."""

import numpy as np

from nookvox.core.audio.pcm import Samples

SAMPLE_PEAK = 0.7  # leaves room for sentences that are louder than the sample
MAX_GAIN = 8
KNEE = 0.8


def gain_for(sample: Samples) -> float:
    """The gain that brings a voice's sample to the usual peak."""
    return min(MAX_GAIN, SAMPLE_PEAK / float(np.abs(sample).max()))


def limit(samples: Samples) -> Samples:
    """Round off peaks above the knee. It has no memory, so slices join without a seam."""
    excess = samples - np.clip(samples, -KNEE, KNEE)
    return np.asarray(samples - excess + (1 - KNEE) * np.tanh(excess / (1 - KNEE)), np.float32)
