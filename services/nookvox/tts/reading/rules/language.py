"""A language's numbers: how they are said, and how a noun agrees with them."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from babel import Locale
from unicode_rbnf import RbnfEngine

from nookvox.tts.reading.rules.numerals import MAX_DIGITS, Number, Numerals
from nookvox.tts.reading.rules.wording import WORDINGS

Match = re.Match[str]
Rule = tuple[str, Callable[[Match], str | None]]  # a pattern, and its spoken form; None leaves a match as it is

_WORD_BEFORE = re.compile(r"([^\W\d]+)\s$")
_MILLIONS = re.compile(r"(?:illions?|illiards?|illón|illones)$")
# eSpeak misreads long compounds, such as "zweitausendsechs", and reads their parts well.
_COMPOUND = re.compile(r"(hundert|tausend|honderd|duizend)\xad?(?!\xad|ste)(?=\w)")
_GERMAN_DATIVE = {"in", "vor", "seit", "nach", "mit", "von", "bei", "zu", "aus", "ab"}


class Noun(NamedTuple):
    """A noun's singular and plural."""

    one: str
    many: str

    @classmethod
    def of(cls, forms: str) -> "Noun":
        one, _, many = forms.partition("/")
        return cls(one, many or one)


def before(match: Match) -> str:
    """The few words before a match, which are enough to judge it by."""
    return match.string[max(0, match.start() - 40) : match.start()]


def after(match: Match) -> str:
    return match.string[match.end() : match.end() + 40]


def word_before(match: Match) -> str:
    word = _WORD_BEFORE.search(before(match))
    return word[1].lower() if word else ""


def either(words: Iterable[str]) -> str:
    """A pattern for any of the words, the longest first."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


class Language:
    """Says numbers in one of the languages that have a wording."""

    def __init__(self, locale: Locale) -> None:
        self.locale = locale
        self.code = locale.language
        self.wording = WORDINGS[self.code]
        self._rules = RbnfEngine.for_language(self.code)
        self.numerals = Numerals(locale)
        self._decimal = "punto" if (self.code, self.numerals.decimal_mark) == ("es", ".") else self.wording.decimal

    def spell(self, value: int, rule_set: str = "numbering") -> str:
        words = "".join(self._rules.iter_format_number(value, f"spellout-{rule_set}"))
        words = _COMPOUND.sub(r"\1 ", words).replace("\xad", "")
        if self.code == "nl":  # without its accents, "een" is the article
            return re.sub(r"\been\b", "één", words).replace("zesen", "zes en ")
        return words

    def digits(self, written: str) -> str:
        return " ".join(self.spell(int(digit)) for digit in written if digit.isdecimal())

    def padded(self, written: str) -> str:
        """Digits in words: each leading zero, and then the rest as a number."""
        rest = written.lstrip("0")
        return f"{self.digits(written.removesuffix(rest))} {self.say(Number(rest)) if rest else ''}".strip()

    def say(self, number: Number, rule_set: str = "numbering") -> str:
        if number.fraction:
            as_one_number = self.code in ("fr", "es", "nl") and len(number.fraction) <= 2
            fraction = self.padded(number.fraction) if as_one_number else self.digits(number.fraction)
            return f"{self.say(Number(number.whole))} {self._decimal} {fraction}"
        return self.digits(number.whole) if len(number.whole) > MAX_DIGITS else self.spell(int(number.whole), rule_set)

    def count(self, number: Number, noun: Noun, preposition: str = "") -> str:
        """A number and its noun in words, agreeing in gender, number and case."""
        head = noun.one.partition(" ")[0].lower()
        feminine = bool(re.fullmatch(self.wording.feminine, head))
        rule_set = "cardinal-feminine" if feminine else self.wording.masculine
        words = self.say(number, "numbering" if head == "por" else rule_set)  # uno por ciento
        # CLDR has the singular for the Spanish "1,0", which nobody says.
        is_one = self.locale.plural_form(number.value) == "one" and (self.code == "fr" or not number.fraction)
        name = noun.one if is_one else noun.many
        if self.code == "de" and preposition in _GERMAN_DATIVE and head not in ("uhr", "mal"):
            words = ("einer" if feminine else "einem") if is_one else words
            name = re.sub(r"^(Tage|Monate|Jahre|Teile)\b", r"\1n", name)
        elif (
            self.code == "de" and is_one and preposition in ("für", "um") and head in ("tag", "monat", "euro", "meter")
        ):
            words = "einen"
        return self.join(words, name)

    def join(self, words: str, name: str) -> str:
        if self.wording.of_millions and _MILLIONS.search(words) and not _MILLIONS.search(name):
            elided = self.code == "fr" and re.match("[aeiouéè]|heure", name)
            return f"{words} d'{name}" if elided else f"{words} {self.wording.of_millions} {name}"
        return f"{words} {name}"

    def is_attribute(self, match: Match) -> bool:
        """Whether the match qualifies a noun, as in the English "a three meter cable"."""
        return self.code == "en" and word_before(match) in ("a", "an") and bool(re.match(r" [a-zA-Z]", after(match)))
