"""How a language writes numbers in digits, and how many of their decimals are worth saying."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from babel import Locale
from babel.numbers import get_decimal_symbol, get_group_symbol

START = r"(?<!\w)(?<!\d[.,:])"  # of a number that is no part of a name or of a longer number
END = r"(?![.,:]?\d)"
MINUS = r"\-\u2212\u2013"  # for a character class
FRACTION_SIGNS = "¼-¾⅐-⅞"  # the same
MAX_DIGITS = 15  # a longer number is read digit by digit

# More decimals than these come from floating-point arithmetic, and are rounded.
MAX_DECIMALS = 10
MAX_DECIMALS_WITH_UNIT = 4  # the price of a kilowatt hour has as many
ROUNDED_DECIMALS = 2


class Number(NamedTuple):
    """A number's digits before and after its decimal mark."""

    whole: str
    fraction: str = ""

    @property
    def value(self) -> Decimal:
        """The value, as far as it decides a plural form."""
        return Decimal(f"{self.whole[-MAX_DIGITS:]}.{self.fraction[:MAX_DIGITS]}")

    def rounded(self, max_decimals: int) -> "Number":
        """The number with two decimals if it has over `max_decimals`. A small one keeps two significant digits."""
        if len(self.fraction) <= max_decimals:
            return self
        exact = Decimal(f"{self.whole}.{self.fraction}")
        decimals = ROUNDED_DECIMALS + max(0, -exact.adjusted() - 1)
        context = Context(len(self.whole) + len(self.fraction) + ROUNDED_DECIMALS, ROUND_HALF_UP)
        whole, fraction = f"{context.quantize(exact, Decimal(10) ** -decimals):f}".split(".")
        return Number(whole, fraction.rstrip("0"))

    def measured_in(self, symbol: str) -> "Number":
        """The number, rounded for a unit. Degrees alone may be a position on the map, which needs its decimals."""
        return self if symbol == "°" else self.rounded(MAX_DECIMALS_WITH_UNIT)


class Numerals:
    """Finds and parses written numbers in one language."""

    def __init__(self, locale: Locale) -> None:
        self.decimal_mark = get_decimal_symbol(locale)
        self._groups_with_spaces = get_group_symbol(locale).isspace()
        # "Lamp 2 100 %" is two numbers. So is "Lamp 2 100 W", unless digits are grouped with spaces as a rule.
        space = r" (?![1-9]\d\d\s?%)" if self._groups_with_spaces else r" (?=0|\d{3} 000)"
        groups = rf"(?:,\d{{3}})+|(?:\.\d{{3}})+|(?:(?:[\xa0'\u2019]|{space})\d{{3}})+"
        if locale.decimal_formats[None].grouping == (3, 2):
            groups += r"|(?:,\d\d)+,\d{3}"  # 1,23,456
        self.pattern = rf"(?:(?:[1-9]\d{{0,2}}(?:{groups})|\d+)(?:[.,]\d+)?|(?<![^\s($€£-])\.\d+){END}"

    def parse(self, written: str, unit: str = "") -> Number:
        """Read a written number. Home Assistant writes a point in any language, so only "1.234" needs the locale."""
        if unit.startswith(("°", "%")) and re.fullmatch(r"\d{1,2}\.\d{3}", written):
            return Number(*written.split("."))  # sensors give three decimals, and nothing is a thousand of these
        first, *rest = re.split(r"([.,])", re.sub(r"[^\d.,]", "", written))
        marks, groups = rest[::2], [first, *rest[1::2]]
        grouped = len(groups[-1]) == 3 and 0 < len(first) <= 3 and not first.startswith("0") and len(set(marks)) == 1
        decimal_marks = (self.decimal_mark, "." * self._groups_with_spaces)
        if not marks or (grouped and (len(marks) > 1 or marks[0] not in decimal_marks)):
            return Number("".join(groups))
        return Number("".join(groups[:-1]) or "0", groups[-1]).rounded(MAX_DECIMALS)
