"""The wake word's own model: a small neural network on the latest embeddings, and how it is fitted."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nookvox.wake.training.examples import OTHER, WINDOW_STEPS, WORD, Examples

Floats = NDArray[np.float32]

HIDDEN_UNITS = 48
ROUNDS, UPDATES_PER_ROUND = 8, 150
WORDS_AT_ONCE, OTHERS_AT_ONCE, HARD_AT_ONCE = 96, 128, 128
HARD_EXAMPLES = 6000
LEARNING_RATE, WEIGHT_DECAY = 1e-3, 0.1
INPUT_NOISE = 0.5  # in standard deviations of the embeddings
STEEPNESS = 1.5  # of the finished scores, so that most clear takes reach a score that needs no second opinion
SCORED_AT_ONCE = 4096
_WINDOW = np.arange(1 - WINDOW_STEPS, 1)


@dataclass(frozen=True)
class Network:
    """One hidden layer. `first` has a matrix of weights for each step of the window."""

    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats

    def logits(self, embeddings: NDArray[np.floating]) -> Floats:
        """The logit of the score at each step. The first steps, which have no whole window, get minus infinity."""
        logits = np.full(len(embeddings), -np.inf, np.float32)
        for start in range(WINDOW_STEPS - 1, len(embeddings), SCORED_AT_ONCE):
            block = embeddings[start - WINDOW_STEPS + 1 : start + SCORED_AT_ONCE].astype(np.float32)
            count = len(block) - WINDOW_STEPS + 1
            hidden = sum((block[at : at + count] @ weights for at, weights in enumerate(self.first)), self.first_bias)
            logits[start : start + count] = np.maximum(hidden, 0) @ self.second + self.second_bias
        return logits

    def with_threshold(self, logit: float) -> "Network":
        """The same network, changed so that it scores 0.5 where it gave this logit."""
        return replace(self, second=STEEPNESS * self.second, second_bias=STEEPNESS * (self.second_bias - logit))


def fit(examples: Examples, rng: np.random.Generator) -> Network:
    """Train a network with AdamW. After each round, the negatives that score highest are shown more often."""
    words, others = examples.steps(WORD), examples.steps(OTHER)
    sample = examples.embeddings[:: 1 + len(examples.embeddings) // 20_000].astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    size = WINDOW_STEPS * len(mean)
    shapes = [(size, HIDDEN_UNITS), (HIDDEN_UNITS,), (HIDDEN_UNITS,), (1,)]
    weights = [
        (rng.normal(size=shape) / np.sqrt(size if len(shape) > 1 else 100)).astype(np.float32) for shape in shapes
    ]
    optimizer, hard = _AdamW(weights), others
    count = WORDS_AT_ONCE + OTHERS_AT_ONCE + HARD_AT_ONCE
    wanted = (np.arange(count) < WORDS_AT_ONCE).astype(np.float32)
    noise = INPUT_NOISE * rng.standard_normal((8 * count, size), np.float32)
    for done in range(ROUNDS):
        for update in range(UPDATES_PER_ROUND):
            parts = (words, WORDS_AT_ONCE), (others, OTHERS_AT_ONCE), (hard, HARD_AT_ONCE)
            steps = np.concatenate([rng.choice(pool, number) for pool, number in parts])
            inputs = ((examples.embeddings[steps[:, None] + _WINDOW] - mean) / spread).reshape(count, size)
            inputs += noise[rng.integers(len(noise), size=count)]
            progress = (done + update / UPDATES_PER_ROUND) / ROUNDS
            optimizer.update(_gradients(weights, inputs, wanted), LEARNING_RATE * (1 - progress))
        first = weights[0].reshape(WINDOW_STEPS, len(mean), -1) / spread[:, None]
        network = Network(first, weights[1] - (mean @ first).sum(axis=0), weights[2].copy(), weights[3].copy())
        if done < ROUNDS - 1:
            hard = others[np.argsort(network.logits(examples.embeddings)[others])[-HARD_EXAMPLES:]]
    return network


def _gradients(weights: list[Floats], inputs: Floats, wanted: Floats) -> list[Floats]:
    """The gradients of the cross entropy."""
    first, first_bias, second, second_bias = weights
    hidden = np.maximum(inputs @ first + first_bias, 0)
    scores = 0.5 + 0.5 * np.tanh((hidden @ second + second_bias) / 2)
    errors = ((scores - wanted) / len(wanted)).astype(np.float32)
    back: Floats = errors[:, None] * second * (hidden > 0)
    return [inputs.T @ back, back.sum(axis=0), errors @ hidden, errors.sum(keepdims=True)]


class _AdamW:
    """The AdamW optimizer, which changes the weights in place."""

    def __init__(self, weights: list[Floats]) -> None:
        self._weights = weights
        self._means, self._squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
        self._updates = 0

    def update(self, gradients: list[Floats], rate: float) -> None:
        self._updates += 1
        step = rate * (1 - 0.999**self._updates) ** 0.5 / (1 - 0.9**self._updates)
        for weights, gradient, mean, square in zip(self._weights, gradients, self._means, self._squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            weights -= step * mean / (np.sqrt(square) + 1e-8) + rate * WEIGHT_DECAY * weights
