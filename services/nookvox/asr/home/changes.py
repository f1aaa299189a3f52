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
NEGATIONS = re.compile(
    r"not|(do|did|ca|wo|is)nt|cannot|never|no|nicht|nie|kein\w*|ne|pas|jamais|nunca|não|non|mai|niet|geen|inte|ikke|не|别|別|不"
)
_DIGITS = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,3})?")


@dataclass(frozen=True)
class Change:
    """The differences that the decision looks at. Letters are counted with numbers written out."""

    letters: int  # of the sentence
    edits: int  # letters that are added, dropped or replaced
    coverage: float
    drops_word: bool  # with nothing in its place
    drops_long_word: bool
    drops_known_word: bool  # one that the grammar has, such as a unit or a word of another name
    adds_or_drops_value: bool  # a number, "on" or "off"
    swaps_value: bool  # one of those becomes another, as does a verb or a unit; or a negation is lost
    opens: bool
    makes_opening: bool  # it opens or unlocks, and the transcript has no word for that


class ChangeFinder:
    """Compares sentences with one transcript."""

    def __init__(self, grammar: Grammar, heard: str) -> None:
        self._grammar = grammar
        self._normalizer = grammar.normalizer
        self._heard = self._normalizer.plain(heard)
        words = self._words(self._heard)
        self._heard_letters = "".join(words)
        self._heard_words = dict(zip(accumulate(map(len, words), initial=0), words, strict=False))  # by their start
        self._heard_values = self._values(self._heard)

    def change_to(self, sentence: str, meaning: Meaning) -> Change:
        plain = self._normalizer.plain(sentence)
        before, after = self._heard_letters, "".join(self._words(plain))
        edits = Levenshtein.editops(before, after)
        dropped = self._mostly_at({edit.src_pos for edit in edits if edit.tag == "delete"})
        changed = self._mostly_at({edit.src_pos for edit in edits if edit.tag != "insert"})
        values = self._values(plain)
        lost, gained = self._heard_values - values, values - self._heard_values
        kinds_lost, kinds_gained = ({kind for kind, _ in each} for each in (lost, gained))
        swaps_one = "one" in kinds_lost and "number" in kinds_gained
        swaps_value = bool(kinds_lost & (kinds_gained | {"negation"})) or swaps_one
        opens = self._grammar.opens(plain, meaning)
        return Change(
            letters=len(after),
            edits=len(edits),
            coverage=len(after) / max(1, len(before)),
            drops_word=bool(dropped),
            drops_long_word=any(len(word) >= MIN_TELLING_LETTERS for word in dropped.values()),
            drops_known_word=any(
                len(word) >= MIN_TELLING_LETTERS and word in self._grammar.words and word not in after
                for word in changed.values()
            ),
            adds_or_drops_value=bool((kinds_lost | kinds_gained) - {"one"}),
            swaps_value=swaps_value or self._swaps_key_word(plain) or self._may_shorten_number(dropped),
            opens=opens,
            makes_opening=opens and not self._grammar.key_words.says_open(self._heard),
        )

    def _words(self, plain: str) -> list[str]:
        """The letters of each word."""
        spelt = _DIGITS.sub(lambda digits: f" {self._normalizer.spell(number_of(digits[0]))[0]} ", plain)
        return [self._normalizer.letters(word.strip()) for word in self._normalizer.words(spelt)]

    def _mostly_at(self, letters: set[int]) -> dict[int, str]:
        """The heard words, by where they start, that have more than half of their letters among these."""
        return {
            start: word
            for start, word in self._heard_words.items()
            if 2 * len(letters.intersection(range(start, start + len(word)))) > len(word)
        }

    def _may_shorten_number(self, dropped: dict[int, str]) -> bool:
        """Whether a word is dropped from just before a number. The "in" of "in 20" may be a mumbled "hundred and"."""
        following = (self._heard_words.get(start + len(word), "") for start, word in dropped.items())
        return any(self._normalizer.number(word) not in (None, 1) for word in following)

    def _swaps_key_word(self, plain: str) -> bool:
        before, after = (
            {word for word in text.split() if len(word) >= MIN_TELLING_LETTERS} for text in (self._heard, plain)
        )
        for sets in self._grammar.key_words.alternatives:
            had, has = ({index for index, each in enumerate(sets) if each & words} for words in (before, after))
            if had - has and has - had:
                return True
        return False

    def _values(self, plain: str) -> Counter[tuple[str, float]]:
        """The numbers, negations, "on" and "off" in a text."""
        words = [word.strip() for word in self._normalizer.words(_DIGITS.sub(r" \g<0> ", plain).replace("- ", "-"))]
        switches = self._grammar.key_words.switches
        values = Counter(("switch", float(switches[word])) for word in words if word in switches)
        values.update(("negation", 0) for word in words if NEGATIONS.fullmatch(word))
        at = 0
        while at < len(words):
            runs = (
                (count, self._normalizer.number(" ".join(words[at : at + count])))
                for count in range(MAX_NUMBER_WORDS, 0, -1)
            )
            count, number = next((run for run in runs if run[1] is not None), (1, None))
            # In most languages the word for one is also the article, which may come and go.
            values["one", 0] += number == 1
            if number is not None and (number != 1 or words[at].isdigit()):
                values["number", number] += 1
            at += count
        return values
