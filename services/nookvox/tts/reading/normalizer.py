"""Spells out the numbers, symbols and abbreviations in one piece of text."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from babel import Locale

from nookvox.tts.reading.cldr.rules import CldrRules
from nookvox.tts.reading.rules.abbreviations import Abbreviations
from nookvox.tts.reading.rules.codes import Codes
from nookvox.tts.reading.rules.compass import Compass
from nookvox.tts.reading.rules.dates import Dates
from nookvox.tts.reading.rules.language import Language, Match, Rule, after, before
from nookvox.tts.reading.rules.money import Money
from nookvox.tts.reading.rules.numerals import FRACTION_SIGNS
from nookvox.tts.reading.rules.quantities import Quantities
from nookvox.tts.reading.rules.roman import RomanNumerals
from nookvox.tts.reading.rules.times import Times
from nookvox.tts.reading.rules.units import Units
from nookvox.tts.reading.rules.wording import WORDINGS

_SENTENCE_BEGINS = re.compile(r"[.!?][\"'\u201d)]?\s$")
_ANY_NUMBER = re.compile(rf"[\d{FRACTION_SIGNS}]")


class Normalizer:
    """One language's rules, in the order in which they apply. Those for numbers run only on a text that has one."""

    def __init__(
        self,
        *,
        first: Sequence[Rule] = (),
        for_numbers: Sequence[Rule],
        last: Sequence[Rule] = (),
        respellings: Mapping[str, str] | None = None,
        unfinished: Sequence[str] = (),
    ) -> None:
        """`unfinished` holds the patterns for dots that end no sentence."""
        self.unfinished = re.compile("|".join(unfinished)) if unfinished else None
        self._all_rules, self._word_rules = (
            [(re.compile(pattern), partial(_fitted, say)) for pattern, say in rules]
            for rules in ([*first, *for_numbers, *last], [*first, *last])
        )
        self._respellings = [(re.compile(pattern), new) for pattern, new in (respellings or {}).items()]

    def spell_out(self, text: str) -> str:
        for pattern, say in self._all_rules if _ANY_NUMBER.search(text) else self._word_rules:
            text = pattern.sub(say, text)
        for pattern, spelling in self._respellings:
            text = pattern.sub(spelling, text)
        return text


def normalizer_for(locale: Locale) -> Normalizer:
    """The full rules if the language has a wording, and otherwise those that the Unicode locale data gives."""
    if locale.language not in WORDINGS:
        return Normalizer(for_numbers=CldrRules(locale).rules())
    language = Language(locale)
    units, dates = Units(language), Dates(language)
    times, quantities = Times(language, units), Quantities(language, units)
    abbreviations = Abbreviations(language)
    return Normalizer(
        first=[*abbreviations.rules(), *Compass(language).rules(), *RomanNumerals(language).rules()],
        # A rule leaves no digits where it has spoken, so the more specific come first.
        for_numbers=[
            *times.stamp_rules(),
            *dates.rules(),
            *Codes(language).rules(),
            *quantities.range_rules(),
            *times.rules(),
            *quantities.sign_rules(),
            *Money(language, units).rules(),
            *quantities.rules(),
            *dates.year_rules(),
        ],
        last=[*quantities.symbol_rules(), *abbreviations.late_rules()],
        respellings=language.wording.respellings,
        unfinished=[*abbreviations.unfinished(), *dates.unfinished()],
    )


def _fitted(say: Callable[[Match], str | None], match: Match) -> str:
    """A rule's words for a match, with the capital and the spaces that its place in the text needs."""
    words = say(match)
    if not words:
        return match[0]
    if _SENTENCE_BEGINS.search(before(match)) and not match[0][0].islower():
        words = words[0].title() + words[1:]  # eSpeak ends no sentence before a small letter
    leads, trails = (
        before(match)[-1:].isalnum() and words[0].isalnum(),
        after(match)[:1].isalnum() and words[-1].isalnum(),
    )
    return " " * leads + words + " " * trails
