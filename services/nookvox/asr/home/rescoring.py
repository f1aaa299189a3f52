"""Whether the audio supports an offered sentence nearly as well as what was heard.

A loss is the log probability that a sentence gives up against the heard text. Unprompted, the model holds a rare name
against a sentence; prompted with the name, it is too ready to hear it. So both losses are taken, and their mean counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_LOSS = 7
# A word or two can be mistaken for almost anything.
BASE_LOSS, LOSS_PER_LETTER = 1, 0.35
OTHER_NAME_LOSS = 4  # "desk light" may be a real thing, in a home that lists only a deck light
LOSS_PER_OTHER_CHANGE = 2.5
CAREFUL_LOSS = 2
MAX_UNAIDED_OPENING_LOSS = 4
CLEAR_WIN = -3  # a name that was not said gains less than this from being in the prompt
MIN_LEAD = 0.7  # over a sentence that means something else


@dataclass(frozen=True)
class Candidate:
    """A command that a transcript may be repaired to, with the facts that set how much support it needs."""

    text: str
    unaided_text: str  # as the model would write it if not prompted with its names
    names: tuple[str, ...]  # its entities, places and list values
    meaning: object
    opens: bool  # it opens or unlocks something
    is_risky: bool  # it drops a word, "on", "off" or "not", or loses or gains a number
    brings_name: bool  # it names an entity or a place that was not heard
    changes: int  # in how many separate places it differs from what was heard
    same_letters: bool  # only spaces, accents or the way of writing a number differ

    def allowed_loss(self) -> float:
        """The most log probability that this command may give up against the heard text."""
        usual = min(MAX_LOSS, BASE_LOSS + LOSS_PER_LETTER * sum(map(str.isalnum, self.text)))
        if self.opens or self.is_risky:
            return min(usual, CAREFUL_LOSS)
        for_name = OTHER_NAME_LOSS + LOSS_PER_OTHER_CHANGE * max(0, self.changes - 1)
        return min(usual, for_name) if self.brings_name else usual


def hint_for(candidates: Sequence[Candidate]) -> str:
    """The prompt for scoring: the names in the candidates."""
    names = dict.fromkeys(name for candidate in candidates for name in candidate.names)
    return f"{', '.join(names)}." if names else ""


def best_candidate(candidates: Sequence[Candidate], hinted_losses: Sequence[float]) -> tuple[Candidate, float] | None:
    """The candidate with the least loss, and that loss. None if it is too poor, or another command is close."""
    (best, loss), *others = sorted(zip(candidates, hinted_losses, strict=True), key=lambda pair: pair[1])
    is_ambiguous = any(other.meaning != best.meaning and theirs - loss < MIN_LEAD for other, theirs in others)
    return None if is_ambiguous or loss > 2 * best.allowed_loss() else (best, loss)


def needs_unaided_score(candidate: Candidate, hinted_loss: float) -> bool:
    """Whether the candidate must also be scored without the prompt."""
    return candidate.opens or candidate.is_risky or hinted_loss > CLEAR_WIN


def is_supported(candidate: Candidate, hinted_loss: float, unaided_loss: float) -> bool:
    """Whether the two losses are small enough to accept the candidate."""
    if candidate.opens and unaided_loss > MAX_UNAIDED_OPENING_LOSS:
        return False
    return (hinted_loss + unaided_loss) / 2 <= candidate.allowed_loss()
