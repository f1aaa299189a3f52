"""The pauses that a text asks for with SSML's <break> tag."""

import re
from dataclasses import dataclass

MAX_PAUSE_MS = 10_000
MAX_REPLY_PAUSES_MS = 300_000  # all of one reply's together

_STRENGTHS_MS = {"none": 0, "x-weak": 100, "weak": 250, "medium": 500, "strong": 750, "x-strong": 1250}
_EQUALS = r"""\s*=[\s\\"'\u201c\u201d]*"""
_TIME = re.compile(rf"\btime{_EQUALS}(?P<amount>\d*[.,]?\d+)\s*(?P<unit>ms|s)?")
_STRENGTH = re.compile(rf"\bstrength{_EQUALS}([a-z-]+)")


@dataclass(frozen=True)
class Pause:
    """A silence between two pieces of text. It takes the place of the usual one between sentences."""

    length_ms: int


def break_ms(tag: str) -> int:
    """The length of the pause that a <break> tag asks for. One that names none, or is garbled, is of medium length."""
    if time := _TIME.search(tag.lower()):
        amount = float(time["amount"].replace(",", "."))
        return round(min(amount * (1000 if time["unit"] == "s" else 1), MAX_PAUSE_MS))
    strength = _STRENGTH.search(tag.lower())
    return _STRENGTHS_MS.get(strength[1] if strength else "", _STRENGTHS_MS["medium"])
