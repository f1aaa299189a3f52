"""Decides when a word's scores count as a detection."""

from dataclasses import dataclass


@dataclass
class Trigger:
    """Fires after `steps_needed` scores in a row reach the threshold, then ignores `refractory_steps` of them."""

    threshold: float
    steps_needed: int
    refractory_steps: int
    _run: int = 0
    _resting: int = 0

    def fires(self, score: float) -> bool:
        """Take the score of the next step. One unbroken run of high scores fires once."""
        self._run = self._run + 1 if score >= self.threshold else 0
        if self._resting:
            self._resting -= 1
        elif self._run == self.steps_needed:
            self._resting = self.refractory_steps
            return True
        return False
