"""Decides when a word's scores count as a detection, and which detections need a second opinion.

A very high score is reported at once. Most words cross the threshold on their way up, so a doubtful one is held for one
step, in which it may become sure. If it does not, speech to text is asked. A word that we trained is also put to it
when its scores stay a little below the threshold.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

SURE_SCORE = 0.99
FAINT_SHARE = 0.2  # of the threshold


class Confidence(Enum):
    """What it takes for a candidate to be reported."""

    SURE = auto()  # nothing
    DOUBTFUL = auto()  # that the second opinion is not against it
    FAINT = auto()  # that the second opinion is for it


@dataclass(frozen=True)
class Candidate:
    """A possible detection, at the end of this step of the stream."""

    step: int
    score: float
    confidence: Confidence


@dataclass
class Trigger:
    """Fires after `steps_needed` scores in a row reach the threshold, then ignores `refractory_steps` of them."""

    threshold: float
    steps_needed: int
    refractory_steps: int
    _run: int = 0
    _resting: int = 0

    @property
    def is_resting(self) -> bool:
        return self._resting > 0

    def fires(self, score: float) -> bool:
        """Take the score of the next step. One unbroken run of high scores fires once."""
        self._run = self._run + 1 if score >= self.threshold else 0
        if self._resting:
            self._resting -= 1
        elif self._run == self.steps_needed:
            self.set_resting(True)
            return True
        return False

    def set_resting(self, is_resting: bool) -> None:
        """Begin the refractory steps unless they have begun, or end them."""
        self._resting = (self._resting or self.refractory_steps) if is_resting else 0


@dataclass
class CheckedTrigger:
    """Turns one word's scores into candidates. Each that is not sure must be followed by a call of `settle`."""

    trigger: Trigger
    hears_faint: bool
    held: Candidate | None = None
    _faint: Candidate | None = None  # the best so far of a run below the threshold
    _was_refused: bool = False  # the present run of scores

    def take(self, step: int, score: float, can_check: bool) -> Candidate | None:
        """Take the score of the next step."""
        fires, is_sure = self.trigger.fires(score), score >= SURE_SCORE
        if held := self.release():
            return replace(held, confidence=Confidence.SURE) if is_sure or not can_check else held
        if fires or (self._was_refused and is_sure and score >= self.trigger.threshold):
            self.settle(is_reported=True)
            if is_sure or not can_check:
                return Candidate(step, score, Confidence.SURE)
            self.held = Candidate(step, score, Confidence.DOUBTFUL)
            return None
        return self._follow_faint(step, score, can_check)

    def release(self) -> Candidate | None:
        """Give up the candidate that is held, for when no further step comes."""
        held, self.held = self.held, None
        return held

    def settle(self, *, is_reported: bool) -> None:
        """A refused candidate must not hide a real word that follows it."""
        self._faint, self._was_refused = None, not is_reported
        self.trigger.set_resting(is_reported)

    def _follow_faint(self, step: int, score: float, can_check: bool) -> Candidate | None:
        best, is_raised = self._faint, score >= FAINT_SHARE * self.trigger.threshold
        self._was_refused &= is_raised
        if not (self.hears_faint and can_check) or self._was_refused or self.trigger.is_resting:
            self._faint = None
        elif best and (not is_raised or score < best.score / 2):
            return best
        elif is_raised and (best is None or score > best.score):
            self._faint = Candidate(step, score, Confidence.FAINT)
        return None
