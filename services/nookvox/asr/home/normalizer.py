"""Normalises text for comparison in two forms: plain words, and the letters alone."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from hassil.numbers import get_rbnf_engine
from hassil.util import fold_case
from unicode_rbnf.engine import RbnfError

UNSPACED = ("zh", "ja", "th")
TONAL = ("vi",)  # where another accent makes another word
BEGINNING = 4
DIGITS = re.compile(r"-?[0-9]{1,12}(?:\.[0-9]{1,3})?")

_SILENT = re.compile(r"['\u2019\u02bc\u00ad]|(?<=\d)[.,](?=\d{3}(?!\d))")
_SIGNS = re.compile(r"(?<![\w-])(-)(?=\d)|(?<=\d)([.,/])(?=\d)|[\W_]")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_IDLE_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # one between digits parts two numbers


def _sign(found: re.Match[str]) -> str:
    if found[1] or found[2]:
        return found[0].replace(",", ".")
    return found[0] if found[0] in "%°" or unicodedata.category(found[0]).startswith("M") else " "


@lru_cache(maxsize=20_000)
def _spelled(language: str, number: float) -> tuple[str, ...]:
    """A number in words, in every gender and case, the usual form first."""
    with suppress(ValueError, RbnfError, ArithmeticError):
        result = get_rbnf_engine(language).format_number(number)
        return (result.text, *result.text_by_ruleset.values())
    return (str(number),)


def number_of(digits: str) -> float:
    return float(digits) if "." in digits else int(digits)


class Normalizer:
    """The normal forms of one language, and the values of its number words."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.is_spaced = language.partition("-")[0] not in UNSPACED
        self._numbers: dict[str, float] = {}
        self._beginnings: set[str] = set()  # most words are ruled out by their first letters

    def plain(self, text: str) -> str:
        """The text in lower case and without punctuation, as Home Assistant compares it."""
        text = _SIGNS.sub(_sign, _SILENT.sub("", fold_case(unicodedata.normalize("NFKC", text))))
        return (" " if self.is_spaced else "").join(text.split())

    def letters(self, plain: str) -> str:
        """A plain text without the spaces and accents that nobody can hear."""
        return _IDLE_SPACE.sub("", plain if self.language in TONAL else _unaccented(plain))

    def words(self, text: str) -> list[str]:
        """The words of a text as written, each with the space before it."""
        return re.findall(r"\s*\S+" if self.is_spaced else r"\s*(?:[!-\u024f]+|\S)", " " + text.strip())

    def spell(self, number: float) -> list[str]:
        return [self.plain(words) for words in _spelled(self.language, number)]

    def learn(self, numbers: Iterable[float]) -> None:
        """Remember the words for these numbers, so that `number` can read them."""
        for number in numbers:
            for words in self.spell(number):
                self._numbers.setdefault(_bare(words), number)
                self._beginnings.add(_bare(words)[:BEGINNING])

    def number(self, plain: str) -> float | None:
        """The value of digits, of a learnt number's words, or of learnt thousands followed by a smaller number."""
        if DIGITS.fullmatch(plain):
            return number_of(plain)
        head = _bare(plain[: 2 * BEGINNING + 2])
        could_begin = (head[:length] in self._beginnings for length in range(1, BEGINNING + 1))
        if not (plain[-1:].isdigit() or head.startswith(("ahun", "atho")) or any(could_begin)):
            return None
        letters = _bare(plain)
        if plain[-1].isdigit():
            digits = letters.removeprefix(_bare(self.spell(-1)[0]).removesuffix(_bare(self.spell(1)[0])))
            return -number_of(digits) if digits != letters and DIGITS.fullmatch(digits) else None
        if self.language == "en":
            letters = re.sub("(?<=hundred)and|(?<=thousand)and", "", re.sub("^a(?=hundred|thousand)", "one", letters))
        if letters in self._numbers:
            return self._numbers[letters]
        for cut in range(3, len(letters)):
            thousands, more = self._numbers.get(letters[:cut], 0), self._numbers.get(letters[cut:], 0)
            if thousands and thousands % 1000 == 0 and 0 < more < 1000:
                return thousands + more
        return None


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def _bare(plain: str) -> str:
    return _unaccented(plain).replace(" ", "")
