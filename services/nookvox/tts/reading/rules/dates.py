"""Rules for dates, years and ordinals."""

import re

from babel import Locale

from nookvox.tts.reading.rules.language import Language, Match, Rule, after, before, either, word_before
from nookvox.tts.reading.rules.numerals import END, START

_YEAR = r"(?P<year>1[1-9]\d\d|2[01]\d\d)"
_DAY = r"(?P<day>0?[1-9]|[12]\d|3[01])"
_BEFORE_A_YEAR = {"en": "in|since|until|year|circa", "de": "jahre?|seit|anno", "nl": "in|sinds|jaar"}
_BEFORE_TENS = re.compile(
    r"(?i)\b(?:the|my|your|his|her|our|their|lows?|mid|middle|highs?|upper|lower|early|late|some|play)[ -]"
    r"(?:\d+'?s(?:,? (?:and|or|to) |, |[-/]))*$"
)
_AFTER_TENS = re.compile(r"(?i) (?:music|hits|rock|pop|songs?|playlist|movies?|films?|style)\b")
_AFTER_SECONDS = re.compile(r" (?:timer|timeout|delay|interval|mark|pause)\b")
_GERMAN_PREPOSITIONS = "an|in|auf|von|vor|nach|seit|mit|bei|zu|aus|ab"
_GERMAN_EIN = "[dkms]?ein|ihr|unser|euer|eur"  # with no ending of its own, it leaves the gender to the ordinal
_GERMAN_WEAK = f"am|im|vom|zum|zur|beim|de[mns]|(?:jede|diese)[mn]|(?:{_GERMAN_EIN})e[mnrs]"
_GERMAN_ARTICLE = f"der|die|das|[ai]ns|(?:jede|diese)[rs]?|(?:{_GERMAN_EIN})e?|{_GERMAN_WEAK}"
_GERMAN_NEUTER = re.compile(
    r"(?i)\s(?:\w*(?:mal|jahr|kind|spiel|buch|haus|auto|glas|stück|werk|quartal|semester|kapitel|geschoss|zimmer|gerät"
    r"|licht|fenster|ziel|bild|lied|rennen|treffen|jubiläum|album|ment|chen)|tor|og|ug)\b"
)
_GERMAN_OPENER = re.compile(r"\s(?:D[aie][ser]|Eine?|Es|Ich|Du|Sie|Wir|Dann|Soll|Möchtest|Was|Und|Aber|Noch)\b")
# Names of floors and the like, which come with no article; and the ending that their gender gives the ordinal.
_GERMAN_NUMBERED = {"Stock": "r", "Etage": "", "OG": "s", "UG": "s", "Obergeschoss": "s", "Advent": "r", "FC": "r"}


def after_an_ordinal(locale: Locale) -> frozenset[str]:
    """The words that show "1." to be no list item's number, in lower case."""
    return frozenset([*_month_numbers(locale), *map(str.lower, _GERMAN_NUMBERED if locale.language == "de" else ())])


def _plural(number: str) -> str:
    return re.sub("y$", "ie", number) + "s"


def _month_numbers(locale: Locale) -> dict[str, int]:
    """The months' numbers, by name and by abbreviation, in lower case and without a dot."""
    widths = (locale.months["format"][width] for width in ("abbreviated", "wide"))
    return {name.lower().rstrip("."): number for names in widths for number, name in names.items()}


class Dates:
    """One language's rules for dates, years and ordinals."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._months = _month_numbers(language.locale) | {"sep": 9, "sept": 9}
        self._month_first = language.locale.date_formats["short"].pattern.startswith("M")
        # Where months have capitals, "may" and "march" are other words.
        names = [name.capitalize() for name in self._months] + list(self._months) * (language.code not in ("en", "de"))
        self._month = rf"(?P<month>{either(names)})\b"

    def unfinished(self) -> list[str]:
        """Patterns for dots that end no sentence. They can see only the first letter of the next word."""
        if self._language.code != "de":
            return []
        return [rf"\b(?i:{_GERMAN_ARTICLE}) \d{{1,3}}\.", r"(?<![\w.,:])[0-3]?\d\.(?= [JFMASONDEU])"]

    def rules(self) -> list[Rule]:
        code, month, ordinals = self._language.code, self._month, self._language.wording.ordinals
        start, end = rf"{START}(?<!\d[/-])(?<!ersion )", rf"(?!\w|[/-]\d(?!\d{{3}}-)){END}"
        year = rf"(?:\.?,?\s(?:del?\s)?{_YEAR}(?!\w){END})?"
        rules: list[Rule] = [
            (r"(?<=\d{4}-\d\d-\d\d)\s[-\u2013](?=\s\d{4}-)", lambda _: f" {self._language.wording.to}"),
            (rf"{start}{_DAY}\.?\s?[-\u2013]\s?(?=\d\d?\.?\s(?:de\s)?{month})", self._first_day),
            (rf"{start}{_YEAR}([-/])(?P<month>\d\d?)\2{_DAY}{end}", self._date),
            (rf"{start}(\d\d?)([./-])(\d\d?)\2(\d{{4}}|\d\d){end}", self._numeric),
        ]
        if code == "en":
            rules += [
                (
                    rf"\b{month}\.?\s{_DAY}(?:st|nd|rd|th)?(?:[-\u2013](?P<last>[0-3]?\d)(?:st|nd|rd|th)?)?(?![\w%°]){END}{year}",
                    self._date,
                ),
                (rf"{START}{_DAY}(?:st|nd|rd|th)?\s(?P<of>of\s)?{month}{year}", self._date),
                (r"(?<!\w)(1[1-9]\d0|20[1-9]0)'?s\b", lambda match: _plural(self._year(match[1]))),
                (rf"(?:(?<!\w)['\u2019])?{START}([1-9]0|100)['\u2019]?s\b", self._tens),
            ]
        elif code == "de":
            rules += [
                (rf"{START}{_DAY}\.\s?{month}{year}", self._date),
                (rf"{start}{_DAY}\.(?P<month>0[1-9]|1[0-2]|[1-9](?=\.\s[a-z]))\.(?!\d)", self._day_and_month),
                (rf"{START}(\d{{1,3}})\.(?=\s(\w+))", self._german_ordinal),
            ]
        else:
            rules.append((rf"{START}{_DAY}(?:er|\.?º)?\s(?:de\s)?{month}{year}", self._date))
            rules.append((rf"{START}(\d{{1,3}})({either(ordinals)})(?!\w|\s?[CF]\b)", self._ordinal))
        return rules

    def year_rules(self) -> list[Rule]:
        """Rules for the years that are left when units and money have taken their numbers."""
        if not (words := _BEFORE_A_YEAR.get(self._language.code)):
            return []
        pattern = rf"\b((?i:{words})\s|{self._month},?\s){_YEAR}(?!\w){END}"
        return [(pattern, lambda match: match[1] + self._year(match["year"]))]

    def _year(self, written: str) -> str:
        language, year = self._language, int(written)
        if language.code == "nl" and 1100 <= year < 2000:  # CLDR leaves out the "honderd"
            return f"{language.spell(year // 100)}honderd {language.spell(year % 100) if year % 100 else ''}".strip()
        return language.spell(year, "numbering-year" if language.code in ("en", "de") else "numbering")

    def _tens(self, match: Match) -> str | None:
        """Say the "70s" of a temperature, an age or a decade. Elsewhere it is seconds."""
        is_plural = not match[0][:-1].isdigit() or _BEFORE_TENS.search(before(match)) or _AFTER_TENS.match(after(match))
        if not is_plural or _AFTER_SECONDS.match(after(match)):
            return None
        return _plural(self._language.spell(int(match[1])).removeprefix("one "))

    def _first_day(self, match: Match) -> str:
        """Say the first day of a range such as 24-26 December."""
        language, day = self._language, match["day"]
        if language.code == "de":
            day = language.spell(int(day), "ordinal") + self._german_ending(match)
        elif language.code == "en":
            day = "the " * (word_before(match) != "the") + language.spell(int(day), "ordinal")
        return f"{day} {language.wording.to} "

    def _numeric(self, match: Match) -> str | None:
        first, mark, second, year = match.groups()
        if len(year) == 2 and mark != "/" and (len(first + second) < 4 or self._language.code == "en"):
            return None  # more likely a version
        day, month = (int(second), int(first)) if self._month_first and mark != "." else (int(first), int(second))
        if month > 12:
            day, month = month, day
        return self._say(match, day, month, year.rjust(4, "0").replace("00", "20", len(year) == 2))

    def _day_and_month(self, match: Match) -> str | None:
        """Say "21.10." as a date, but only after a word such as "am". Otherwise it is a value and a full stop."""
        if not re.search(r"(?i)\b(?:am|vom|zum|de[mnr]|\w+tag,?|mittwoch,?)\s$", before(match)):
            return None
        words = self._date(match)
        return words and words + "." * bool(re.match(r"$|\s[A-ZÄÖÜ]", after(match)))

    def _date(self, match: Match) -> str | None:
        month = int(match["month"]) if match["month"].isdigit() else self._months[match["month"].lower()]
        if self._language.code == "fr" and match["month"] == "sept" and not match["year"] and after(match)[:1] != ".":
            return None
        return self._say(match, int(match["day"]), month, match.groupdict().get("year"))

    def _say(self, match: Match, day: int, month: int, year: str | None) -> str | None:
        if not (1 <= month <= 12 and 1 <= day <= 31):
            return None
        language = self._language
        name, years = language.locale.months["format"]["wide"][month], f" {self._year(year)}" if year else ""
        match language.code:
            case "en" if match[0][0].isalpha() or (self._month_first and "of" not in match.groupdict()):
                last = f" to {language.spell(int(match['last']), 'ordinal')}" if match.groupdict().get("last") else ""
                return f"{name} {language.spell(day, 'ordinal')}{last}{',' * bool(year)}{years}"
            case "en":
                return f"{'the ' * (word_before(match) != 'the')}{language.spell(day, 'ordinal')} of {name}{years}"
            case "de":
                return f"{language.spell(day, 'ordinal')}{self._german_ending(match)} {name}{years}"
            case "fr":
                return f"{'premier' if day == 1 else language.spell(day)} {name}{years}"
            case "es":
                first = day == 1 and language.locale.territory not in ("ES", None)
                return f"{'primero' if first else language.spell(day)} de {name}{' de' * bool(year)}{years}"
            case _:
                return f"{language.spell(day)} {name}{years}"

    def _ordinal(self, match: Match) -> str | None:
        if match[2] == "º" and (int(match[1]) > 10 or not re.match(r"\s(?!en\b|por\b|a\b)\w", after(match))):
            return self._language.spell(int(match[1]), "cardinal-masculine") + " grados"  # typed for the degree sign
        rule_set = self._language.wording.ordinals[match[2]]
        before_a_noun = match[2].endswith("º") and re.match(r"\s(?!de\b|y\b)\w", after(match))  # primer piso
        return self._language.spell(int(match[1]), rule_set + "-adjective" * bool(before_a_noun))

    def _german_ordinal(self, match: Match) -> str | None:
        ordinal = self._language.spell(int(match[1]), "ordinal")
        if re.fullmatch(_GERMAN_ARTICLE, word_before(match)):
            return None if _GERMAN_OPENER.match(after(match)) else ordinal + self._german_ending(match)
        return ordinal + _GERMAN_NUMBERED[match[2]] if match[2] in _GERMAN_NUMBERED else None

    def _german_ending(self, match: Match) -> str:
        """The ending of a German ordinal: am ersten, der erste, in der ersten, mein erstes; alone, erster."""
        word = word_before(match)
        if re.fullmatch(f"{_GERMAN_WEAK}|bis|ab|seit|und", word) or re.search(
            rf"(?i)\b(?:{_GERMAN_PREPOSITIONS}) (?:der|dieser|jeder) $", before(match)
        ):
            return "n"
        if re.fullmatch(_GERMAN_EIN, word):
            return "s" if _GERMAN_NEUTER.match(after(match)) else "r"
        return "" if re.fullmatch(_GERMAN_ARTICLE, word) else "r"
