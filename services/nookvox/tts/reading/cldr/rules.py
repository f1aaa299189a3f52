"""Rules for signs, decimals, units and money in a language that has no wording of ours."""

import re
import unicodedata

from babel import Locale
from babel.numbers import get_currency_name, get_currency_symbol, get_group_symbol, get_territory_currencies

from nookvox.tts.reading.cldr.gaps import MISREAD_FROM_DIGITS
from nookvox.tts.reading.cldr.locales import territory_of
from nookvox.tts.reading.cldr.number_words import number_words
from nookvox.tts.reading.cldr.unit_names import Forms, UnitNames
from nookvox.tts.reading.rules.language import Match, Rule, after, before, either
from nookvox.tts.reading.rules.money import CODES, SIGNS
from nookvox.tts.reading.rules.numerals import FRACTION_SIGNS, MINUS, Number, Numerals
from nookvox.tts.reading.rules.units import ONLY_APART

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"  # Thai, Japanese, Chinese and Korean join words to numbers
_WORD = rf"[^\W{_UNSPACED}]"
_START = r"(?<![A-Za-z\d_])(?<!\d[.,:])"
_SIGN = rf"(?:\u2212|(?<!{_WORD})(?<![%°)\]{MINUS}])[{MINUS}])"  # a dash that joins nothing
_INTERNATIONAL = r"[°º]\s?[CFK\u0421](?![^\W\d_])|[°º]\s?[CFK]|[%‰°℃℉]|[A-Za-zμ\xb5Ω]{1,5}[23²³]?"
# After a number, these are also words in some language, such as the Polish "w" and the Czech "s".
_MAYBE_A_WORD = re.compile(r"[swydABCFJKS]|in|mi|ha|ac|mo|gal|cal|bar|mol|bit|sec|rev|euros?")
_ONLY_IN_ENGLISH = ("st", "kt")  # elsewhere they are pieces or kilobytes, and not stones or knots
_BEFORE_A_TIME = re.compile(r"(?i)\b(?:kl|klo|kello|klo[ck]k[ae]n|klukkan|kell|pukul|jam|ore|alle|godz\w*)\.? $")


class CldrRules:
    """One language's rules, made from its locale data."""

    def __init__(self, locale: Locale) -> None:
        self._locale = locale
        self._numerals, self._words, self._units = Numerals(locale), number_words(locale), UnitNames(locale)
        own = get_territory_currencies(territory_of(locale))
        self._currencies = {sign: code for sign, code in SIGNS.items() if not sign.isalpha()}
        self._currencies |= {code: code for code in (*CODES, *own)}
        self._currencies |= {get_currency_symbol(code, locale).rstrip("."): code for code in own}
        self._plain_marks = {"\u066b": self._numerals.decimal_mark, "\u066c": get_group_symbol(locale), "\u066a": "%"}

    def rules(self) -> list[Rule]:
        number, currency = self._numerals.pattern, either(self._currencies)
        own = either(self._units.own_symbols).replace("⋅", "[⋅·*]")
        part = rf"(?:{own})(?!{_WORD})|(?:{_INTERNATIONAL})(?:(?<=[%°])|(?!{_WORD}))"
        unit = rf"(?:{part})(?:/(?:100\s?)?(?:{part})){{0,2}}"
        rules: list[Rule] = [
            (r"(?:(?![0-9])\d|[\u066a-\u066c\uff05\uff0d]|(?<=\d)\uff0e)[\d.,:\u066a-\u066c]*", self._in_ascii),
            (rf"(?:{_START}(\d{{1,3}})\s?)?([{FRACTION_SIGNS}])", self._fraction),
            (
                rf"(?<![\d{MINUS}])(?P<low>[{MINUS}]?[\d.,:]*\d(?P<word>[{_UNSPACED}]{{1,3}})?(?:\s?[%°][CF]?)?)"
                rf"[{MINUS}~\uff5e](?=[{MINUS}]?[\d.,:]*\d(?(word)(?P=word))(?![\d{MINUS}]))",
                lambda match: f"{match['low']} \u2013 ",
            ),
            (
                rf"(?P<sign>{_SIGN})?(?:(?<!{_WORD})(?<!\d\s)(?P<lead>%|{currency})\s?(?P<inner>[{MINUS}])?|{_START})"
                rf"(?P<number>{number})"
                rf"(?:(?P<gap>\s?)(?:(?P<currency>{currency})(?!{_WORD})|(?P<unit>{unit}))|)(?:/(?P<per>{part}))?",
                self._quantity,
            ),
        ]
        if digits := MISREAD_FROM_DIGITS.get(self._locale.language):
            rules.append((rf"(\d{{{digits},}})(?:[.:-](?=\d))?", lambda match: self._words.spell(match[1])))
        return rules

    def _in_ascii(self, match: Match) -> str:
        """Write another script's digits and marks as the other rules know them."""
        characters = unicodedata.normalize("NFKC", match[0])
        return "".join(str(int(each)) if each.isdecimal() else self._plain_marks.get(each, each) for each in characters)

    def _fraction(self, match: Match) -> str:
        """Write 3½ as a decimal, since CLDR has no words for fractions."""
        number = Number(match[1] or "0", f"{unicodedata.numeric(match[2]):.6f}"[2:]).rounded(0)
        return f"{number.whole}{self._numerals.decimal_mark}{number.fraction}"

    def _quantity(self, match: Match) -> str | None:
        written, is_negative = match["number"], bool(match["sign"] or match["inner"])
        symbol = match["lead"] or match["currency"] or match["unit"] or ""
        number = self._numerals.parse(written, symbol)
        forms = self._forms(match, symbol, number)
        if not (forms or is_negative) and (written.isdigit() or _is_no_amount(match)):
            return None
        number = number.measured_in(symbol) if forms else number
        words = f"{self._words.minus} " * is_negative + self._words.say(number)
        if not forms:
            lead, rest = match["lead"] or "", match.string[match.end("number") : match.end()]
            return f"{lead} {words}{' ' * rest[:1].isalpha()}{rest}".lstrip()
        rest = match.string[match.end("number") : match.end()] if match["lead"] else ""
        if match["per"]:
            rest = rest.removesuffix(f"/{match['per']}")
            each = self._units.per(forms, match["per"])
            forms, rest = (each, rest) if each else (forms, f"{rest}/{match['per']}")
        form = forms.get(self._locale.plural_form(number.value), forms["other"])
        if "{0}" not in form and (is_negative or number.fraction):
            form = forms["other"]  # Hebrew and Arabic have forms for one and two that take the number's place
        return " ".join(form.replace("{0}", f" {words} ").split()) + rest

    def _forms(self, match: Match, symbol: str, number: Number) -> Forms | None:
        """The name of a number's unit or currency. None if its letters are more likely a word, or part of a name."""
        if code := self._currencies.get(symbol):
            return {"other": f"{{0}} {get_currency_name(code, number.measured_in(code).value, self._locale)}"}
        if not symbol or symbol in _ONLY_IN_ENGLISH:
            return None
        if symbol in ONLY_APART and not (match["gap"] or number.fraction or len(number.whole) == 4):
            return None
        if _MAYBE_A_WORD.fullmatch(symbol) and match["gap"] and re.match(r"[\s-][\dA-Za-zÀ-ț]", after(match)):
            return None
        if len(symbol) == 1 and symbol.isalpha() and re.match(r"['\u2019.-][^\W\d]", after(match)):
            return None  # l'aigua
        return self._units.forms(symbol)


def _is_no_amount(match: Match) -> bool:
    """Whether a number is a phone number, a time such as 07.30, or a date such as 24.12. in mid-sentence."""
    written = match["number"]
    is_a_phone = re.fullmatch(r"\d+(?: [1-9]\d\d){2,}", written)
    is_a_time = re.match(r"0\d", written) or ("." in written and _BEFORE_A_TIME.search(before(match)))
    is_a_date = re.fullmatch(r"[0-3]?\d\.[01]?\d", written) and after(match)[:2] == ". " and after(match)[2:3].islower()
    return bool(is_a_phone or is_a_time or is_a_date)
