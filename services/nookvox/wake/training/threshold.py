"""Chooses a network's threshold, on examples that it was not trained on."""

from dataclasses import dataclass

import numpy as np

from nookvox.models.training import Expectation
from nookvox.wake.contract import STEP_MS
from nookvox.wake.training.examples import OTHER, Examples
from nookvox.wake.training.network import Floats, Network

FALSE_WAKES_PER_HOUR = 2
# Of the takes in noisy scenes. Those are hard on purpose: with the first share, nearly every real speaker is heard.
USUAL_HEARD_SHARE, LEAST_HEARD_SHARE = 0.75, 0.6
REFRACTORY_STEPS = 25


@dataclass(frozen=True)
class Trial:
    """A threshold, and how the network does with it."""

    logit: float
    expectation: Expectation


def choose(network: Network, in_quiet: Examples, in_noise: Examples, talk: Examples) -> Trial:
    """The highest threshold that hears the usual share of takes. It is raised if the talk wakes it too often.

    Real talk is more varied than ours, so a threshold that is only just above our talk would be too low.
    """
    quiet, noisy = (_peaks_of_phrases(network.logits(each.embeddings), each) for each in (in_quiet, in_noise))
    mistaken = _highest_peaks(np.where(talk.labels == OTHER, network.logits(talk.embeddings), -np.inf))
    minutes = len(talk.labels) * STEP_MS / 60_000
    lowest, highest = np.quantile(noisy, [1 - USUAL_HEARD_SHARE, 1 - LEAST_HEARD_SHARE])
    logit = float(np.clip(mistaken[int(FALSE_WAKES_PER_HOUR * minutes / 60)], lowest, highest))
    shares = float(np.mean(quiet >= logit)), float(np.mean(noisy >= logit))
    return Trial(logit, Expectation(*shares, int(np.sum(mistaken > logit)), minutes))


def _peaks_of_phrases(logits: Floats, phrases: Examples) -> Floats:
    """The highest logit at the end of each take."""
    edges = np.flatnonzero(np.diff(phrases.labels != OTHER, prepend=False, append=False))
    peaks = np.array([logits[start:end].max() for start, end in edges.reshape(-1, 2)])
    return np.asarray(peaks[np.isfinite(peaks)])


def _highest_peaks(logits: Floats, count: int = 200) -> Floats:
    """The highest logits that would each cause a wake of their own, in falling order."""
    left, peaks = logits.copy(), []
    for _ in range(count):
        peaks.append(left[at := int(left.argmax())])
        left[max(0, at - REFRACTORY_STEPS) : at + REFRACTORY_STEPS] = -np.inf
    return np.array(peaks)
