"""Rules for numbers with units and signs. A plain whole number is left to eSpeak, which reads it well."""

import re
import unicodedata
from functools import cached_property

from nookvox.tts.reading.rules.language import Language, Match, Noun, Rule, after, before, word_before
from nookvox.tts.reading.rules.money import LEADING_CURRENCY
from nookvox.tts.reading.rules.numerals import END, FRACTION_SIGNS, MINUS, START, Number
from nookvox.tts.reading.rules.units import ONLY_APART, SYMBOL, Units

_SLASH = "\u2044"  # the one that only fractions have
_ONLY_IN_COMPOUNDS = {"p", "S"}
_WITHOUT_A_NUMBER = r"(?<![\w/°])(?:°[CF]|[℃℉]|[kMG]?Wh|kW|hPa|km/h|[μ\xb5]g/m³|m[²³])(?![\w/])"
_COUNTED = ("s", "min", "h", "d", "w", "mo", "y", "°", "m", "km", "L", "g", "kg", "W", "kW", "kWh", "V", "%", "kcal")
_NOT_AFTER_AN_ARTICLE = re.compile(
    r" (?:and|or|but|at|on|in|to|by|from|for|with|per|is|was|when|while|if|so|now|right|today|each|max|fuse|breaker)\b"
)
# the 80s, the iPhone 6s
_BEFORE_A_PLURAL = re.compile(
    r"(?:\b(?i:the|my|your|his|her|our|their|low|mid|high|upper|lower|early|late)[ -]|['\u2019]|\b[a-z]+[A-Z]\w* )$"
)


class Quantities:
    """One language's rules for ranges, signs, and numbers with units."""

    def __init__(self, language: Language, units: Units) -> None:
        self._language = language
        self._units = units

    def range_rules(self) -> list[Rule]:
        """Rules that put a word for the dash in a range or a score, and leave both ends to the other rules."""
        number = self._language.numerals.pattern
        end = rf"(?:\d\d?[:hu]\d\d|{number})"
        return [
            (
                rf"(?:(?<=\d)[\s-]?)?([{FRACTION_SIGNS}])(?P<dash>[-\u2013](?=[\d{FRACTION_SIGNS}]))?",
                self._fraction_sign,
            ),
            (
                rf"{START}(?<![/{MINUS}])(\d{{1,3}})(?:[-\u2013]|:(?![0-5]\d\b))(?=\d{{1,3}}\b{END}(?![-/]))",
                self._score,
            ),
            (
                rf"(?<![\w{MINUS}])(?<!\d[.,:/{_SLASH}])(?P<minus>[{MINUS}])?(?P<currency>(?:{LEADING_CURRENCY})\s?)?(?P<low>{end})"
                rf"(?P<unit>\s?(?:[AaPp][Mm]|€|{SYMBOL}))?(?P<dash>[-\u2013~]|\s[-\u2013]\s)"
                rf"(?=(?P<sign>[{MINUS}$€£])?(?P<high>{end})(?![{MINUS}]\d|\s?=))",
                self._range,
            ),
        ]

    def sign_rules(self) -> list[Rule]:
        signs = self._language.wording.signs
        return [
            (r"(?<=[\d)])(\s?[*^\xd7]\s?|\s-\s(?=[\d.,]+\s?=))(?=[\d(-])", self._operator),
            (rf"(?<![^\s(])([~≈<>≤≥±])\s?(?=[{MINUS}$€£]?\d)", lambda match: signs[match[1].replace("≈", "~")] + " "),
            (
                rf"{START}(?<!/)(?:(\d{{1,3}})\s)?([1-3]/[2-4]|[1-9]/(?:[5-9]|1[06])(?=\s{SYMBOL})|[1-9]{_SLASH}[1-9]\d?)"
                rf"(?![\w/]|[.,]\d)(?:\s({SYMBOL}))?",
                self._fraction,
            ),
        ]

    def rules(self) -> list[Rule]:
        number = self._language.numerals.pattern
        return [
            (
                rf"(?P<sign>(?<![^\s(=:/])[{MINUS}+])?{START}(?P<number>{number})"
                rf"(?:(?P<gap>[\s-]?)(?P<unit>{SYMBOL})(?P<dot>\.(?=\s[a-zà-ÿ]|,))?)?",
                self._quantity,
            ),
            (rf"(?<![\w{MINUS}])(?<!\d[.,:\s])(\d{{1,3}})\s([^\W\d_]+)", self._agree),
        ]

    def symbol_rules(self) -> list[Rule]:
        """Rules for the symbols that have no number beside them."""
        return [(rf"{_WITHOUT_A_NUMBER}|\bdegrees [CF]\b", self._bare_unit), (r"\s\*\s", self._operator)]

    def _fraction_sign(self, match: Match) -> str:
        """Write a sign such as ½ in digits, for the rule that says fractions."""
        digits = unicodedata.normalize("NFKD", match[1])
        return f"{digits} {self._language.wording.to} " if match["dash"] else digits

    def _score(self, match: Match) -> str | None:
        wording = self._language.wording
        unit = re.match(rf"\d+\s?({SYMBOL})", after(match))
        if unit and self._units.name(unit[1]) and not re.fullmatch(wording.also_words, unit[1]):
            return None
        is_a_score = re.search(rf"(?i)\b(?:{wording.game})\b", before(match) + after(match))
        return f"{match[1]} {wording.score} " if is_a_score and word_before(match) != wording.between[0] else None

    def _range(self, match: Match) -> str | None:
        language, unit = self._language, (match["unit"] or "").strip()
        if unit and unit.lower() not in ("am", "pm", "€") and not self._units.name(unit):
            return None
        word = word_before(match)
        is_between = word == language.wording.between[0]
        is_time = re.search("[:hu]", match["low"]) or re.match(r"[\d:]+\s?[AaPp]\.?[Mm]\b", after(match))
        if not (unit or is_between or is_time):
            low, high = (language.numerals.parse(match[end]).whole for end in ("low", "high"))
            falls = int(low[:20]) > int(high[:20]) and not match["minus"]
            is_name = re.search(r"\b[A-ZÀ-Ý]\w+ $", before(match)) and match["dash"][0].isspace()  # Bedroom 2 - 21 °C
            is_tight = len(match["dash"]) == 1 and (match["low"] + match["high"]).isdigit() and len(low) <= 3
            if falls and is_tight and not (match["currency"] or re.fullmatch(language.wording.labels, word)):
                return f"{low} {language.wording.score} "  # no range falls, so it is a score or a vote
            if falls or is_name or re.match(r"0\d", low):
                return None
        to = language.wording.between[1] if is_between else language.wording.to
        currency, low = match["currency"] or "", f"{match['low']}{match['unit'] or ''}"
        moved = currency and not match["sign"]  # $5-10
        return f"{match['minus'] or ''}{low} {to} {currency}" if moved else f"{match[0][: -len(match['dash'])]} {to} "

    def _bare_unit(self, match: Match) -> str | None:
        noun = self._units.name(match[0].removeprefix("degrees "))
        return noun and (noun.one if word_before(match) in ("per", "pro", "par", "por", "je") else noun.many)

    def _operator(self, match: Match) -> str:
        return f" {self._language.wording.signs[match[0].strip().replace(chr(0xD7), '*')]} "

    def _fraction(self, match: Match) -> str | None:
        wording = self._language.wording
        top, bottom = map(int, re.split(r"\D", match[2]))
        words = wording.fractions.get(f"{top}/{bottom}")
        may_be_a_date = self._language.code == "en" and "/" in match[2] and not match[3]
        if may_be_a_date and word_before(match) in ("on", "until", "since", "due"):
            return None
        if self._language.code == "en" and bottom > max(4, top):
            words = f"{self._language.spell(top)} {self._language.spell(bottom, 'ordinal')}{'s' * (top > 1)}"
        if not words:
            if "/" in match[2]:
                return None
            return f"{int(match[1] or 0) + top / bottom:.12f} {match[3] or ''}".strip()  # for the rule for decimals
        if unit := match[3]:
            noun = None if re.fullmatch(wording.also_words, unit) else self._units.name(unit)
            words += f" {noun[bool(match[1])] if noun else unit}"
        return f"{match[1]} {wording.between[1]} {words}" if match[1] else words

    def _quantity(self, match: Match) -> str | None:
        language, written = self._language, match["number"]
        number = language.numerals.parse(written, match["unit"] or "")
        sign = f"{language.wording.signs['+' if match['sign'] == '+' else '-']} " if match["sign"] else ""
        if noun := self._unit(match, number):
            if (match["gap"] == "-" or language.is_attribute(match)) and language.code == "en":
                noun = Noun(noun.one, noun.one)
            return sign + language.count(number.measured_in(match["unit"]), noun, word_before(match))
        rest = match.string[match.end("number") : match.end()]
        is_list = language.code == "en" and re.fullmatch(r"\d+,\d+", written) and number.fraction  # 1,2
        if not sign and (is_list or written.isdigit()):
            return None
        return sign + language.say(number) + " " * rest[:1].isalpha() + rest

    def _unit(self, match: Match, number: Number) -> Noun | None:
        """The name of the unit after a number. None if the letters are more likely a word, or part of a name."""
        wording, written, following = self._language.wording, match["unit"], after(match)
        if not written:
            return None
        symbol = self._units.symbol(written)
        if symbol in _ONLY_IN_COMPOUNDS or (
            written.isalpha() and re.match(r"/|-(?!\d)\w|\.\w", following) and len(written) == 1
        ):
            return None  # w/o, A-list, a.m.
        if match["gap"] == "-" and (len(written) == 1 or re.fullmatch(wording.also_words, written)):
            return None  # 3-in-1, 4-H
        if re.fullmatch(wording.also_words, written) and match["gap"]:
            ends = re.match(r"\s?(?:[.,;:!?)]|$)", following) or match["dot"]
            if not (ends or re.match(rf"\s(?:{wording.after_unit})\b", following) or self._is_current(match, number)):
                return None
        if self._language.code == "nl" and written in ("in", "st") and match["gap"] and not number.fraction:
            return None  # "stel 21 in", and stuks
        if len(written) == 1 and written.isupper() and re.fullmatch(wording.labels, word_before(match)):
            return None
        is_a_count = len(match["number"]) == 1 and not match["sign"] and re.match(r" [^\W\d]", following)
        if written in ("C", "F") and is_a_count and not _NOT_AFTER_AN_ARTICLE.match(following):
            return None  # 2 C batteries
        if not match["gap"] and not number.fraction:
            if written in ONLY_APART and not (written == "K" and len(number.whole) == 4):
                return None
            if written == "s" and (len(number.whole) == 4 or _BEFORE_A_PLURAL.search(before(match))):
                return None
        if written == "m" and (re.search(r"\d\s?h\s?$", before(match)) or re.match(r" ago\b|\s?\d+\s?s\b", following)):
            return self._units.name("min")
        return self._units.name(written)

    def _is_current(self, match: Match, number: Number) -> bool:
        """Whether "A" is amperes, and not the article."""
        is_rating = self._language.is_attribute(match) or number.fraction
        return match["unit"] == "A" and bool(is_rating or _NOT_AFTER_AN_ARTICLE.match(after(match)))

    @cached_property
    def _nouns(self) -> dict[str, Noun]:
        nouns = [noun for symbol in _COUNTED if (noun := self._units.name(symbol)) and " " not in noun.one]
        wording = self._language.wording
        nouns += map(Noun.of, [*wording.things.split(), *wording.currencies.values(), *wording.scales.values()])
        return {form: noun for noun in nouns for form in noun}

    def _agree(self, match: Match) -> str | None:
        """Make a number agree with its noun, where eSpeak would say "eins Minute" or "uno hora"."""
        language, value = self._language, int(match[1])
        varies = {"de": value == 1, "fr": value % 10 == 1, "es": value % 10 == 1 or value >= 200}.get(language.code)
        if not varies or not (noun := self._nouns.get(match[2])):
            return None
        return f"{language.count(Number(match[1]), noun, word_before(match)).rpartition(' ')[0]} {match[2]}"
