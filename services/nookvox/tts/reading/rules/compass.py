"""Rules for the points of the compass, as weather reports write them."""

import re

from nookvox.tts.reading.rules.language import Language, Match, Rule, after, before

_POINTS = r"[NSZEOW](?:[NSZ][EOW]|[EOW])?"
_ALSO_WORDS = ("NO", "SO", "ZO")
_SPEED = r"mph|km/[hu]|m/s|knots|kts?|kn|Bft"


class Compass:
    """One language's rules for N, SW, SSW and the like."""

    def __init__(self, language: Language) -> None:
        wording = language.wording
        self._names = {letters: name for keys, name in wording.compass.items() for letters in keys.split()}
        self._wind = re.compile(rf"(?i)\b(?:{wording.wind})\b")
        self._wind_from = re.compile(rf"(?i)\b(?:{wording.wind}|{_SPEED})(?:[:,]|\s(?:{wording.wind_from}))*\s$")
        self._speed = re.compile(rf"\s(?:\w+\s)?[\d.,-]+\s?(?:{_SPEED})\b")

    def rules(self) -> list[Rule]:
        return [(rf"\b{_POINTS}(?![\w'\u2019/-]|\.\w)(?<!\d\s.)(?<![°/.-].)", self._point)]

    def _point(self, match: Match) -> str | None:
        letters = match[0]
        names = [self._names.get(part) for part in (letters[:-2], letters[-2:]) if part]
        if None in names or not self._is_a_direction(match):
            return None
        return "-".join(map(str, names))

    def _is_a_direction(self, match: Match) -> bool:
        """Whether the words around show the letters to be no initial, postcode or name. One letter needs the most."""
        if self._wind_from.search(before(match)) or self._speed.match(after(match)):
            return True
        if len(match[0]) == 1:
            return bool(self._wind.match(after(match), 1))
        if match[0] in _ALSO_WORDS:
            return False
        return bool(self._wind.search(before(match) + after(match))) or match[0] in ("NNE", "NNW", "SSW", "WNW", "WSW")
