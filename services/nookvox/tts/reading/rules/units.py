"""The names of unit symbols: all of Home Assistant's, and the usual other spellings."""

import re
from collections.abc import Callable, Mapping

from babel.units import format_unit

from nookvox.tts.reading.rules.language import Language, Match, Noun

_CLDR_UNITS = {
    "acceleration": "m/s²=meter-per-square-second",
    "angle": "°=degree",
    "area": "cm²=square-centimeter m²=square-meter km²=square-kilometer in²=square-inch ft²=square-foot "
    "yd²=square-yard mi²=square-mile ac=acre ha=hectare",
    "concentr": "%=percent ‰=permille ppm=part-per-1e6 mol=mole",
    "digital": "bit=bit B=byte",
    "duration": "s=second min=minute h=hour d=day w=week mo=month y=year",
    "electric": "A=ampere V=volt Ω=ohm",
    "energy": "J=joule cal=calorie kWh=kilowatt-hour",
    "frequency": "Hz=hertz",
    "length": "μm=micrometer mm=millimeter cm=centimeter m=meter km=kilometer in=inch ft=foot yd=yard mi=mile "
    "nmi=nautical-mile",
    "light": "lx=lux lm=lumen",
    "mass": "g=gram oz=ounce lb=pound st=stone",
    "power": "W=watt",
    "pressure": "Pa=pascal bar=bar mmHg=millimeter-ofhg inHg=inch-ofhg psi=pound-force-per-square-inch atm=atmosphere",
    "speed": "km/h=kilometer-per-hour mph=mile-per-hour kn=knot",
    "temperature": "°C=celsius °F=fahrenheit K=kelvin",
    "volume": "cm³=cubic-centimeter m³=cubic-meter ft³=cubic-foot L=liter gal=gallon floz=fluid-ounce "
    "tsp=teaspoon tbsp=tablespoon",
}
CLDR = {
    symbol: f"{kind}-{name}"
    for kind, pairs in _CLDR_UNITS.items()
    for symbol, name in (pair.split("=") for pair in pairs.split())
}
ONLY_APART = {"A", "B", "J", "K", "d", "w", "y", "st"}  # joined to a whole number, they are names: seat 12A, 4K, 3d
_PREFIX_NAMES = (
    "p=pico μ=micro m=milli c=centi d=deci h=hecto k=kilo M=mega G=giga T=tera P=peta E=exa Z=zetta Y=yotta "
    "Ki=kibi Mi=mebi Gi=gibi Ti=tebi Pi=pebi Ei=exbi Zi=zebi Yi=yobi"
)
PREFIXES = dict(pair.split("=") for pair in _PREFIX_NAMES.split())
# Listed, since most combinations are words or names: "dog", "mm", "MA", "PS".
_TAKES = {
    "W": "m k M G T",
    "Wh": "m M G T",
    "VA": "m k",
    "var": "m k",
    "varh": "k",
    "J": "k M G",
    "cal": "k M G",
    "A": "μ m",
    "Ah": "m",
    "V": "μ m k M",
    "Ω": "k M",
    "S": "μ m",
    "Hz": "m k M G",
    "Pa": "m h k M",
    "bar": "c m",
    "g": "μ m k",
    "s": "μ m",
    "L": "m c d",
    "mol": "m",
    "Ci": "p",
    "bit": "k M G",
    "B": "k M G T P E Z Y Ki Mi Gi Ti Pi Ei Zi Yi",
}
PREFIXED = {prefix + base: (prefix, base) for base, prefixes in _TAKES.items() for prefix in prefixes.split()}
SPELLINGS = {
    "l": "L",
    "ml": "mL",
    "cl": "cL",
    "dl": "dL",
    "KB": "kB",
    "°K": "K",
    "℃": "°C",
    "℉": "°F",
    "sec": "s",
    "°c": "°C",
    "°f": "°F",
    "kwh": "kWh",
    "KWh": "kWh",
    "kw": "kW",
    "KW": "kW",
    "hpa": "hPa",
    "kph": "km/h",
    "kmh": "km/h",
    "kt": "kn",
    "kts": "kn",
    "RPM": "rpm",
    "PSI": "psi",
    "Btu": "BTU",
    "dB(A)": "dBA",
    "ug": "μg",
    "kbps": "kbit/s",
    "Mbps": "Mbit/s",
    "Gbps": "Gbit/s",
    "C": "°C",
    "F": "°F",
    "Tsp": "tsp",
    "Tbsp": "tbsp",
    "TBSP": "tbsp",
    "tbs": "tbsp",
    "inH2O": "inH₂O",
    "sqft": "ft²",
    "sqm": "m²",
    "BTU/(h⋅ft²)": "BTU/h/ft²",
}
_PART = r"(?:[°º]\s?[CFKcf]\b|fl\.?\s?oz|sq\.?\s?(?:ft|m)\b|dB\(A\)|inH2O|[%‰°℃℉]|[^\W\d_]{1,5}[23]?)"
SYMBOL = rf"(?:BTU/\(h[⋅·*]ft²\)|{_PART}(?:/(?:100\s?)?{_PART})?)(?:(?<=°)|(?![^\W_]|['\u2019]\w))"
_SAME_LETTER = str.maketrans({"\xb5": "μ", "º": "°", "·": "⋅", "*": "⋅", ".": None, " ": None})


def standard_symbol(written: str, own_spellings: Mapping[str, str]) -> str:
    """A unit's symbol as the tables here have it, given the spellings that only one language has."""
    symbol = re.sub(r"(?<=[a-z])[23]\b", lambda power: "²³"[int(power[0]) - 2], written.translate(_SAME_LETTER))
    return own_spellings.get(symbol) or SPELLINGS.get(symbol, symbol)


class Units:
    """One language's names for unit symbols."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._names: dict[str, Noun] = {}  # of symbols only, so it stays small

    def symbol(self, written: str) -> str:
        return standard_symbol(written, self._language.wording.unit_spellings)

    def name(self, written: str) -> Noun | None:
        symbol = self.symbol(written)
        if noun := self._simple(symbol):
            return noun
        top, _, bottom = symbol.rpartition("/")
        return self.per(noun, bottom) if top and (noun := self.name(top)) else None

    def per(self, noun: Noun, written: str) -> Noun | None:
        hundred = written.startswith("100")
        if not (unit := self._simple(self.symbol(written.removeprefix("100")))):
            return None
        amount = f"{self._language.spell(100).removeprefix('one ').removeprefix('ein')} {unit.many}"
        return Noun(*(f"{form} {self._language.wording.per} {amount if hundred else unit.one}" for form in noun))

    def _simple(self, symbol: str) -> Noun | None:
        if symbol not in self._names and (noun := self._look_up(symbol)):
            self._names[symbol] = noun
        return self._names.get(symbol)

    def _look_up(self, symbol: str) -> Noun | None:
        language = self._language
        if forms := language.wording.units.get(symbol) or {"S": "Siemens", "Bft": "Beaufort"}.get(symbol):
            return Noun.of(forms)
        if symbol in CLDR:
            names = (format_unit(count, CLDR[symbol], "long", locale=language.locale) for count in (1, 2))
            return Noun(*(" ".join(re.sub(r"[12]|(?<=watt)-(?=hour)", " ", name).split()) for name in names))
        if symbol == "Wh":
            return self._changed("kWh", "^kilo", "")
        if symbol == "mm²":
            return self._changed("cm²", "[cz]ent(?=[ií])", "mil" if language.code == "es" else "mill")
        if symbol in PREFIXED:
            prefix, base = PREFIXED[symbol]
            return self._changed(base, "^.", lambda first: self._prefix(prefix) + first[0].lower())
        return None

    def _prefix(self, symbol: str) -> str:
        return self._language.wording.prefixes.get(symbol, PREFIXES[symbol])

    def _changed(self, symbol: str, pattern: str, replacement: str | Callable[[Match], str]) -> Noun:
        noun = self._simple(symbol)
        assert noun is not None
        forms = (re.sub(pattern, replacement, form, count=1, flags=re.IGNORECASE) for form in noun)
        return Noun(*(form[0].upper() + form[1:] if self._language.code == "de" else form for form in forms))
