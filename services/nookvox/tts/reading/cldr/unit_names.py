"""A language's names for units, from CLDR's unit patterns."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from babel import Locale

from nookvox.tts.reading.cldr.gaps import PERCENT_PATTERNS
from nookvox.tts.reading.rules.units import CLDR, PREFIXED, PREFIXES, standard_symbol

Forms = dict[str, str]  # a pattern such as "{0} kilometry" for each of the language's plural categories

_UNITS = CLDR | {
    "m/s": "speed-meter-per-second",
    "mmol/L": "concentr-millimole-per-liter",
    "kWh/100km": "force-kilowatt-hour-per-100-kilometer",
    "L/100km": "consumption-liter-per-100-kilometer",
    "ppb": "concentr-part-per-1e9",
    "BTU": "energy-british-thermal-unit",
    "thm": "energy-therm-us",
    "Bft": "speed-beaufort",
    "Bq": "energy-becquerel",
    "S": "electric-siemens",
    "rev": "angle-revolution",
}
_SPELLINGS = {"rpm": "rev/min", "°\u0421": "°C"}  # the last with a Cyrillic letter
_POWERS = {"p": -12, "μ": -6, "m": -3, "c": -2, "d": -1, "h": 2} | {key: 3 * n for n, key in enumerate("kMGTPEZY", 1)}
_PREFIX_IDS = {key: f"10p{power}" for key, power in _POWERS.items()}
_PREFIX_IDS |= {f"{key}i": f"1024p{n}" for n, key in enumerate("KMGTPEZY", 1)}
_SCALES = {"°C": "Celsius", "°F": "Fahrenheit"}
_CALENDAR = ("d", "w", "mo", "y")  # their short forms are whole words, or stand in dates


class UnitNames:
    """One language's names for unit symbols, as far as CLDR has them."""

    def __init__(self, locale: Locale) -> None:
        # Babel has no public way to a pattern itself, nor to the prefixes.
        self._patterns: Mapping[str, Any] = locale._data["unit_patterns"]
        self._compounds: Mapping[str, Any] = locale._data["compound_unit_patterns"]
        self._percent = PERCENT_PATTERNS.get(locale.language)
        self.own_symbols = self._find_own_symbols()
        self._spellings = _SPELLINGS | self.own_symbols

    def symbol(self, written: str) -> str:
        return standard_symbol(standard_symbol(written, self._spellings), _SPELLINGS)

    def forms(self, written: str) -> Forms | None:
        symbol = self.symbol(written)
        if forms := self._simple(symbol):
            return forms
        top, _, bottom = symbol.rpartition("/")
        return self.per(forms, bottom) if top and (forms := self.forms(top)) else None

    def per(self, forms: Forms, written: str) -> Forms | None:
        """The forms of something for each of another unit."""
        symbol = self.symbol(written)
        if not (bottom := self._simple(symbol)):
            return None
        patterns = (self._long(self._unit_id(symbol)).get("per", "/"), self._compound("per"))
        # A language with no word for the slash, such as Turkish, says the two names in a row.
        pattern = next((each for each in patterns if "/" not in each), "{0} {1}").replace("{1}", _name(bottom))
        return {category: pattern.replace("{0}", form) for category, form in forms.items()}

    def _simple(self, symbol: str) -> Forms | None:
        if forms := self._in_words(self._unit_id(symbol)):
            return forms
        if symbol == "%" and self._percent:
            return {"other": self._percent}
        if symbol in _SCALES and (degrees := self._simple("°")):
            return {category: f"{form} {_SCALES[symbol]}" for category, form in degrees.items()}
        if symbol in ("Wh", "Ah"):
            return self._hours_of(symbol[0])
        prefix, base = PREFIXED.get(symbol, ("", ""))
        if not (prefix and (forms := self._simple(base)) and (name := self._prefix(prefix))):
            return None
        return {category: re.sub(r"(?=[^\W\d])", name, form, count=1) for category, form in forms.items()}

    def _hours_of(self, symbol: str) -> Forms | None:
        """Watt hours or ampere hours. CLDR has only the kilowatt hour."""
        kilo, kilowatt_hours = self._prefix("k"), self._simple("kWh")
        if symbol == "W" and kilo and kilowatt_hours and kilo in kilowatt_hours["other"].lower():
            return {category: re.sub(f"(?i){re.escape(kilo)}", "", form) for category, form in kilowatt_hours.items()}
        unit, hour = self._simple(symbol), self._simple("h")
        return {category: f"{form} {_name(hour)}" for category, form in unit.items()} if unit and hour else None

    def _unit_id(self, symbol: str) -> str:
        prefix, base = PREFIXED.get(symbol, ("", symbol))
        return _UNITS.get(base, "").replace("-", f"-{PREFIXES.get(prefix, '')}", 1)

    def _long(self, unit_id: str) -> Mapping[str, str]:
        return self._patterns.get(unit_id, {}).get("long", {})  # type: ignore[no-any-return]

    def _compound(self, key: str) -> str:
        return next(iter(self._compounds.get(key, {}).get("long", {}).values()), "/")

    def _in_words(self, unit_id: str) -> Forms | None:
        """A unit's forms. None if the language has only a symbol for it."""
        forms = {key: form for key, form in self._long(unit_id).items() if key != "per" and _is_words(form)}
        return forms if "other" in forms else None

    def _prefix(self, symbol: str) -> str:
        name = self._compound(_PREFIX_IDS[symbol]).replace("{0}", "").lower()
        return "" if name in ("/", symbol.lower()) else name

    def _find_own_symbols(self) -> dict[str, str]:
        """The language's own symbols, such as those in Cyrillic, and the international one for each."""
        pairs = []
        for symbol in [*_UNITS, *PREFIXED]:
            unit_id = self._unit_id(symbol)
            short = self._patterns.get(unit_id, {}).get("short", {}).get("other", "").replace("{0}", "").strip()
            is_whole_word = any(form.endswith(short) for form in self._long(unit_id).values())
            if len(short) > 1 and not (re.search(r"[ -.0-~\xa0°]", short) or is_whole_word or symbol in _CALENDAR):
                pairs.append((short, symbol))
        uses = Counter(short for short, _ in pairs)
        return {short: symbol for short, symbol in pairs if uses[short] == 1 and any(map(str.isalpha, short))}


def _name(forms: Forms) -> str:
    """A unit's name with no number."""
    singular = forms.get("one", "")
    return (singular if "{0}" in singular else forms["other"]).replace("{0}", "").strip()


def _is_words(form: str) -> bool:
    return any(map(str.isalpha, form)) and not re.search("[°%‰/²³]", form)
