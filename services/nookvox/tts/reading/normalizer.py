"""Spells out the numbers, symbols and abbreviations in one piece of text."""

import re
from collections.abc import Callable
from functools import partial

from babel import Locale

from nookvox.tts.reading.rules.abbreviations import Abbreviations
from nookvox.tts.reading.rules.codes import Codes
from nookvox.tts.reading.rules.dates import Dates
from nookvox.tts.reading.rules.language import Language, Match, Rule, after, before
from nookvox.tts.reading.rules.money import Money
from nookvox.tts.reading.rules.quantities import Quantities
from nookvox.tts.reading.rules.times import Times
from nookvox.tts.reading.rules.units import Units

_SENTENCE_BEGINS = re.compile(r"[.!?][\"'\u201d)]?\s$")


class Normalizer:
    """All of one language's rules, in the order in which they apply."""

    def __init__(self, locale: Locale) -> None:
        language = Language(locale)
        units, dates = Units(language), Dates(language)
        times, quantities = Times(language, units), Quantities(language, units)
        abbreviations = Abbreviations(language)
        self.unfinished = re.compile("|".join([*abbreviations.unfinished(), *dates.unfinished()]))
        # A rule leaves no digits where it has spoken, so the more specific come first.
        rules: list[Rule] = [
            *abbreviations.rules(),
            *times.stamp_rules(),
            *dates.rules(),
            *Codes(language).rules(),
            *quantities.range_rules(),
            *times.rules(),
            *quantities.sign_rules(),
            *Money(language, units).rules(),
            *quantities.rules(),
            *dates.year_rules(),
            *abbreviations.late_rules(),
        ]
        self._rules = [(re.compile(pattern), partial(_fitted, say)) for pattern, say in rules]
        self._respellings = [(re.compile(pattern), new) for pattern, new in language.wording.respellings.items()]

    def spell_out(self, text: str) -> str:
        for pattern, say in self._rules:
            text = pattern.sub(say, text)
        for pattern, spelling in self._respellings:
            text = pattern.sub(spelling, text)
        return text


def _fitted(say: Callable[[Match], str | None], match: Match) -> str:
    """A rule's words for a match, with the capital and the spaces that its place in the text needs."""
    words = say(match)
    if not words:
        return match[0]
    if _SENTENCE_BEGINS.search(before(match)) and not match[0][0].islower():
        words = words[0].upper() + words[1:]  # eSpeak ends no sentence before a small letter
    leads, trails = (
        before(match)[-1:].isalnum() and words[0].isalnum(),
        after(match)[:1].isalnum() and words[-1].isalnum(),
    )
    return " " * leads + words + " " * trails
