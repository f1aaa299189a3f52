"""Prepares text for a voice that reads letters without eSpeak, and so would skip digits and unknown letters."""

import re
import unicodedata
from collections.abc import Container

from nookvox.tts.reading.cldr.locales import locale_for
from nookvox.tts.reading.cldr.number_words import number_words

_DIGITS = re.compile(r"\d+")
_APOSTROPHES = "'\u2019\u02bc"


def spell_digits(text: str, language: str) -> str:
    """The text with words for its whole numbers, if CLDR has them for the language."""
    if not (_DIGITS.search(text) and (locale := locale_for(language))):
        return text

    def spelled(match: re.Match[str]) -> str:
        previous, following = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 2]
        joins = following[:1].isalpha() or (following[1:].isdigit() and following[0] != " ")  # 5G, 19:30
        return " " * previous.isalpha() + number_words(locale).spell(match[0]) + " " * joins

    return _DIGITS.sub(spelled, text)


def in_alphabet(text: str, alphabet: Container[str]) -> list[str]:
    """The text as symbols of the alphabet. A letter changes its case or loses its accent if it must."""
    symbols: list[str] = []
    for character in text:
        alike = _APOSTROPHES if character in _APOSTROPHES else (character.lower(), character.upper())
        parts = [unicodedata.normalize("NFD", each) for each in (character, *alike)]
        choices = [*parts, character, *alike, *(each[0] for each in parts)]
        gap = "" if character.isalpha() or unicodedata.combining(character) else " "
        found = next((choice for choice in (*choices, gap) if all(each in alphabet for each in choice)), "")
        if found != " " or symbols[-1:] != [" "]:
            symbols += found
    return symbols
