"""Rules for times of day, and for durations that are written like them."""

import re

from nookvox.tts.reading.rules.language import Language, Match, Rule, after, before, word_before
from nookvox.tts.reading.rules.numerals import END, START, Number
from nookvox.tts.reading.rules.units import Units

_HALF_DAY = r"(?P<half>[AaPp])(?:\.\s?[Mm]\b(?P<dot>\.)?|[Mm]\b)"
_SECONDS = r"(?::(?P<second>[0-5]\d)(?:\.\d+)?)?"
_ZONE = r"(?P<zone>Z|[+-]\d\d:?\d\d)?"
_HOURS_WORD = {"en": "o'clock|hrs", "de": "Uhr|h", "fr": "heures?|h", "es": "horas?|hrs|hs?", "nl": "uur|u"}
_OF_THE_DAY = re.compile(r"(?i)\b(?:alarm|wecker|réveil|alarma|wekker|(?:the|current) time is|it is now)\b[^.,;]*$")
_NEW_SENTENCE = re.compile(r"$|\s[¿¡]?(?!\w+day\b|[A-Z]{2})[A-ZÀ-Ý]")


class Times:
    """One language's rules for times and durations."""

    def __init__(self, language: Language, units: Units) -> None:
        self._language = language
        self._units = units

    def stamp_rules(self) -> list[Rule]:
        """Rules for the time in an ISO timestamp, which leave its date to the rules for dates."""
        time = rf"(?P<hour>[01]\d|2[0-3]):(?P<minute>[0-5]\d){_SECONDS}"
        other = r"\s?[AaPp]\.?[Mm]\b|(?<= \d\d:\d\d)-"  # 07:30 PM, 09:00-17:00
        return [(rf"(?<=\d{{4}}-\d\d-\d\d)[T ]{time}(?!{other}){_ZONE}(?![\d:])", self._stamp)]

    def rules(self) -> list[Rule]:
        code = self._language.code
        word = _HOURS_WORD[code]
        clock = rf"{START}(?P<hour>[01]?\d|2[0-4])"
        minute = r"(?P<minute>[0-5]\d)"
        rules: list[Rule] = [
            (
                rf"{START}(0?0|[1-9]|2[4-9]|[3-9]\d|\d{{3}}):([0-5]\d):([0-5]\d)(?:\.\d+)?{END}(?!\s?(?:{_HALF_DAY}|Uhr|uur))",
                self._duration,
            ),
        ]
        if code in ("en", "es"):
            rules.append((rf"{START}(?P<hour>0?[1-9]|1[0-2])(?:[:.]{minute}{_SECONDS})?\s?{_HALF_DAY}", self._time))
        if code in ("de", "nl"):
            rules.append(
                (
                    rf"{clock}\.{minute}(?:\s?(?:Uhr|uur|u)\b|(?= (?:bis|tot|und|en) \d\d?\.\d\d (?:Uhr|uur)))",
                    self._time,
                )
            )
        if code in ("fr", "nl"):
            rules.append(
                (
                    rf"{clock}\s?{'h' if code == 'fr' else 'u'}\s?{minute}(?:\s?min\b)?(?![\w%]|[.,]\d|\sminu)",
                    self._time,
                )
            )
        return [*rules, (rf"{clock}:{minute}{_SECONDS}{END}(?:\s?(?:{word})(?![\w']))?", self._time)]

    def _stamp(self, match: Match) -> str:
        language, hour = self._language, int(match["hour"])
        at = "a la" if (language.code, hour) == ("es", 1) else language.wording.at
        words = f" {at} {self._clock(hour, int(match['minute']))}"  # nobody wants the seconds of a timestamp
        if zone := match["zone"]:
            hours, minutes = (0, 0) if zone == "Z" else (int(zone[1:3]), int(zone[-2:]))
            offset = [language.spell(part) for part in (hours, minutes) if part]
            words = " ".join([words, "UTC", *([language.wording.signs[zone[0]], *offset] if offset else [])])
        return words

    def _duration(self, match: Match) -> str | None:
        if word_before(match) in (self._language.wording.at.split()[-1], "la") or _OF_THE_DAY.search(before(match)):
            return None
        parts = [
            self._count(int(match[group]), unit) for group, unit in enumerate(("h", "min", "s"), 1) if int(match[group])
        ]
        *first, last = parts or [self._count(0, "s")]
        return f"{' '.join(first)} {self._language.wording.between[1]} {last}" if first else last

    def _time(self, match: Match) -> str:
        parts = match.groupdict()
        half = parts.get("half")
        words = self._clock(int(match["hour"]), int(match["minute"] or 0), bool(half))
        if half:
            words += f" {half.upper()}M"
        if seconds := int(parts.get("second") or 0):
            words += f" {self._language.wording.between[1]} {self._count(seconds, 's')}"
        return words + "." * bool(parts.get("dot") and _NEW_SENTENCE.match(after(match)))

    def _count(self, value: int, unit: str) -> str:
        noun = self._units.name(unit)
        assert noun is not None
        return self._language.count(Number(str(value)), noun)

    def _clock(self, hour: int, minute: int, has_half: bool = False) -> str:
        spell = self._language.spell
        minutes = f" {spell(minute)}" if minute else ""
        match self._language.code:
            case "en" if minute and not hour:
                return f"{self._clock(12, minute)} AM"
            case "en" if minute or has_half:
                return spell(hour) + " oh" * (0 < minute < 10) + minutes
            case "en":
                return "midnight" if hour % 24 == 0 else spell(hour) + (" o'clock" if hour <= 12 else " hundred")
            case "de":
                return f"{spell(hour, 'cardinal-masculine')} Uhr{minutes}"
            case "fr":
                hours = self._count(hour, "h") if hour else "minuit"
                return f"{hours} {spell(minute, 'cardinal-feminine')}" if minute else hours
            case "es":
                hours = spell(hour, "cardinal-feminine")
                return hours + " y" * (0 < minute < 10) + minutes if minute or 0 < hour <= 12 else f"{hours} horas"
            case _:
                return f"{spell(hour)} uur{minutes}"
