"""Decides whether a sentence that the search found replaces the transcript. The rules are the same in every language.

1. The sentence accounts for all of the speech, and swaps no number, unit, opposite or negation.
2. It fits the audio nearly as well as the transcript. It may lose more the less sure the model was of the transcript,
   and the fewer letters change. Each risk, such as a change into an opening, cuts that allowance.
3. No other command fits nearly as well. Between commands, each letter that changes counts against one.
4. The speech is not plainly in another language.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from nookvox.asr.contract import Found
from nookvox.asr.guided.letters import letters_of
from nookvox.asr.home.changes import Change
from nookvox.asr.home.recognizer import Command

# Losses and leads are differences of log probability.
MAX_LOSS = 7.0
BASE_ALLOWANCE = 1.0
ALLOWANCE_PER_DOUBT = 1.2
# A change of n letters gets 1/n of this. It gets the larger only if the model favours the transcript's spelling with no
# audio too, as it does "fermez" over "fermer". In "what's the rate", it heard the r although it expected "date".
ONE_LETTER_ALLOWANCE, ONE_SILENT_LETTER_ALLOWANCE = 2.0, 4.0
SHARE_PER_RISK = 0.7
OPENING_LOSS_PER_DOUBT = 2.0
WILDCARD_LOSS = 2.5  # a wildcard takes any words for free, which would otherwise always beat a name
MIN_LEAD, MIN_LEAD_TO_OPEN = 1.0, 3.0
RANK_PER_EDIT = 0.4
SEARCHED_LOSS = 10.0  # with room for a rival, and for rare words
USUAL_PRIOR, USUAL_PRIOR_PER_LETTER = -14.0, -1.2  # of a command of everyday words
RARITY_FORGIVEN = 0.25
MIN_COVERAGE, SAFE_COVERAGE = 0.75, 0.85  # the sentence's letters as a share of the transcript's
# A sentence that differs more must fit better than the transcript.
MAX_CHANGED_SHARE, MAX_CHANGED_SHARE_TO_OPEN = 0.6, 0.5
# Past this doubt the transcript is a wild guess. A sentence may then be shorter than it, and unlike it.
GARBLED_DOUBT, GARBLED_COVERAGE, GARBLED_ALLOWANCE_PER_DOUBT = 5.0, 0.65, 0.4
BASE_DOUBT, DOUBT_PER_LETTER = 3.0, 0.7  # the most doubt that a sentence may leave
MAX_FOREIGN = 0.95  # told the wrong language, a model translates, and not always well
SAFE_LETTERS = 8  # a shorter command fits too many sounds


@dataclass(frozen=True)
class Offer:
    """A sentence that Home Assistant would understand, and how it differs from the transcript."""

    text: str
    command: Command
    loss: float  # against the transcript
    bias: float  # what it loses against the transcript with no audio
    has_wildcard: bool
    change: Change

    def is_whole(self, doubt: float) -> bool:
        """Whether it accounts for all of the speech. "Who unlocked the door" is no command."""
        change = self.change
        drops_too_much = (self.has_wildcard and change.drops_long_word) or (change.opens and change.drops_word)
        return change.coverage >= (GARBLED_COVERAGE if doubt > GARBLED_DOUBT else MIN_COVERAGE) and not drops_too_much

    @property
    def cost(self) -> float:
        return self.loss + WILDCARD_LOSS * self.has_wildcard

    @property
    def rank(self) -> float:
        """The figure by which offers are compared with each other. Lower is better."""
        return self.cost + RANK_PER_EDIT * self.change.edits


def loss_of(found: Found, free_score: float) -> float:
    """What a sentence loses against the transcript. The model shuns rare words, such as names, which is no evidence."""
    rarity = USUAL_PRIOR + USUAL_PRIOR_PER_LETTER * len(letters_of(found.text)) - found.prior
    return free_score - found.score - RARITY_FORGIVEN * max(0, rarity)


def choose(offers: Iterable[Offer], doubt: float, foreign: float) -> Offer | None:
    """The offer that replaces the transcript, if one does. `doubt` is minus the transcript's log probability.

    Offers come by rising loss, and are read only as far as they can matter.
    """
    if foreign > MAX_FOREIGN:
        return None
    whole: list[Offer] = []
    best: Offer | None = None
    for offer in offers:
        if best and offer.loss > best.rank + _lead_needed(best.change):
            break
        if offer.is_whole(doubt):
            whole.append(offer)
            best = min(whole, key=lambda each: each.rank)
    if not best:
        return None
    has_rival = any(
        each.command != best.command and each.rank < best.rank + _lead_needed(best.change) for each in whole
    )
    return None if has_rival or best.change.swaps_value or best.cost > _allowance(best, doubt) else best


def _lead_needed(change: Change) -> float:
    return MIN_LEAD_TO_OPEN if change.makes_opening else MIN_LEAD


def _allowance(offer: Offer, doubt: float) -> float:
    change = offer.change
    risks = (
        change.opens,
        change.makes_opening,
        change.adds_or_drops_value,
        change.drops_known_word or change.coverage < SAFE_COVERAGE,
        change.letters < SAFE_LETTERS,
    )
    one_letter = min(ONE_LETTER_ALLOWANCE + max(0, offer.bias), ONE_SILENT_LETTER_ALLOWANCE)
    usual = BASE_ALLOWANCE + one_letter / max(1, change.edits)
    if not change.adds_or_drops_value:  # unclear speech is no ground for guessing a number
        usual += ALLOWANCE_PER_DOUBT * doubt
    if change.edits > (MAX_CHANGED_SHARE_TO_OPEN if change.opens else MAX_CHANGED_SHARE) * change.letters:
        usual = GARBLED_ALLOWANCE_PER_DOUBT * doubt * (doubt > GARBLED_DOUBT)
    # Noise and foreign speech fit no text well, so that a sentence can match the transcript and still be far off.
    plausible = BASE_DOUBT + DOUBT_PER_LETTER * change.letters - doubt
    if change.opens:  # words that were heard clearly are what was said, however near they come
        plausible = min(plausible, OPENING_LOSS_PER_DOUBT * doubt)
    return min(min(usual, MAX_LOSS) * SHARE_PER_RISK ** sum(risks), plausible)
