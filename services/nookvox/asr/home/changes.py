"""Describes how a sentence differs from the transcript that it may replace."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from rapidfuzz.distance import Levenshtein

from nookvox.asr.home.grammar import Grammar, Meaning
from nookvox.asr.home.normalizer import number_of

MIN_TELLING_LETTERS = 3  # shorter words are mostly articles and prepositions
MAX_NUMBER_WORDS = 8
# In other languages, a lost negation counts like any other lost word.
NEGATIONS = re.compile(r"not|dont|never|no|nicht|nie|kein\w*|ne|pas|jamais|nunca|não|non|mai|niet|geen|inte|ikke|не")
_DIGITS = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,3})?")


@dataclass(frozen=True)
class Change:
    """The differences that the decision looks at. Letters are counted with numbers written out."""

    letters: int  # of the sentence
    edits: int  # letters that are added, dropped or replaced
    coverage: float
    drops_known_word: bool  # one that the grammar has, such as a unit or a word of another name
    adds_or_drops_value: bool  # a number, "on" or "off"
    swaps_value: bool  # one of those becomes another, or a negation is lost
    makes_opening: bool  # the sentence opens or unlocks, and the transcript has no word for that


class ChangeFinder:
    """Compares sentences with one transcript."""

    def __init__(self, grammar: Grammar, heard: str) -> None:
        self._grammar = grammar
        self._normalizer = grammar.normalizer
        self._heard = self._normalizer.plain(heard)
        self._heard_words = self._words(self._heard)
        self._heard_values = self._values(self._heard)

    def change_to(self, sentence: str, meaning: Meaning) -> Change:
        plain = self._normalizer.plain(sentence)
        before, after = "".join(self._heard_words), "".join(self._words(plain))
        values = self._values(plain)
        lost, gained = (
            {kind for kind, _ in each} for each in (self._heard_values - values, values - self._heard_values)
        )
        return Change(
            letters=len(after),
            edits=Levenshtein.distance(before, after),
            coverage=len(after) / max(1, len(before)),
            drops_known_word=self._drops_known_word(before, after),
            adds_or_drops_value=bool(lost or gained),
            swaps_value=bool(lost & gained) or "negation" in lost,
            makes_opening=self._grammar.opens(plain, meaning) and not self._grammar.says_open(self._heard),
        )

    def _words(self, plain: str) -> list[str]:
        """The letters of each word."""
        spelt = _DIGITS.sub(lambda digits: f" {self._normalizer.spell(number_of(digits[0]))[0]} ", plain)
        return [self._normalizer.letters(word.strip()) for word in self._normalizer.words(spelt)]

    def _drops_known_word(self, before: str, after: str) -> bool:
        kept = {
            at for block in Levenshtein.editops(before, after).as_matching_blocks() for at in _span(block.a, block.size)
        }
        return any(
            2 * len(kept.intersection(_span(start, len(word)))) < len(word)
            for word, start in zip(self._heard_words, accumulate(map(len, self._heard_words), initial=0), strict=False)
            if len(word) >= MIN_TELLING_LETTERS and word in self._grammar.words and word not in after
        )

    def _values(self, plain: str) -> Counter[tuple[str, float]]:
        """The numbers, negations, "on" and "off" in a text."""
        words = [word.strip() for word in self._normalizer.words(_DIGITS.sub(r" \g<0> ", plain).replace("- ", "-"))]
        switches = self._grammar.switch_words
        values = Counter(("switch", float(switches[word])) for word in words if word in switches)
        values.update(("negation", 0) for word in words if NEGATIONS.fullmatch(word))
        at = 0
        while at < len(words):
            runs = (
                (count, self._normalizer.number(" ".join(words[at : at + count])))
                for count in range(MAX_NUMBER_WORDS, 0, -1)
            )
            count, number = next((run for run in runs if run[1] is not None), (1, None))
            # In most languages the word for one is also the article.
            if number is not None and (number != 1 or words[at].isdigit()):
                values["number", number] += 1
            at += count
        return values


def _span(start: int, length: int) -> range:
    return range(start, start + length)
