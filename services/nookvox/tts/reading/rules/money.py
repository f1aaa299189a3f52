"""Rules for amounts of money, with the sign before or after."""

import re

from babel.numbers import get_currency_name

from nookvox.tts.reading.rules.language import Language, Match, Noun, Rule, either, word_before
from nookvox.tts.reading.rules.numerals import MINUS, START, Number
from nookvox.tts.reading.rules.units import SYMBOL, Units

SIGNS = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "Euro": "EUR", "euros": "EUR", "euro": "EUR"}
SIGNS |= {"US$": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "NZ$": "NZD", "MX$": "MXN", "R$": "BRL"}
# Listed, since other codes are words: ALL, TOP, CUP.
CODES = [
    "USD",
    "EUR",
    "GBP",
    "CHF",
    "JPY",
    "CNY",
    "INR",
    "CAD",
    "AUD",
    "NZD",
    "MXN",
    "BRL",
    "ARS",
    "CLP",
    "ZAR",
    "SEK",
    "NOK",
    "DKK",
    "PLN",
    "CZK",
    "HUF",
]
WITH_CENTS = {"USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "MXN", "BRL", "ARS", "ZAR"}
PESO_COUNTRIES = {"MX", "AR", "CL", "CO", "UY"}
CURRENCY = either([*SIGNS, *CODES])
LEADING_CURRENCY = either([sign for sign in SIGNS if not sign.isalpha()] + CODES)


class Money:
    """One language's rules for amounts of money."""

    def __init__(self, language: Language, units: Units) -> None:
        self._language = language
        self._units = units

    def rules(self) -> list[Rule]:
        language = self._language
        minus = rf"(?P<minus>(?<![^\s(=:])[{MINUS}])?"
        amount = rf"(?P<amount>{language.numerals.pattern})(?:[.,][{MINUS}]+)?"
        scale = rf"(?:\s?(?P<scale>{either(language.wording.scales)})(?![^\W\d]))?"
        per = rf"(?:\s?/\s?(?P<per>{SYMBOL}))?"
        cents = "¢|ct|Cent|cents?" + "|p(?!\\.)" * (language.locale.territory == "GB")
        leading = "" if language.code == "nl" else r"(?!(?<=\d\s)\S+\s)"  # not in "5 € 20"
        return [
            (
                rf"{minus}(?<!\w){leading}(?P<sign>{LEADING_CURRENCY})\s?(?P<inner>[{MINUS}])?{amount}{scale}(?:\s(?P<code>{either(CODES)}))?(?!\w){per}",
                self._amount,
            ),
            (rf"{minus}{START}{amount}{scale}\s?(?:de |d')?(?P<sign>{CURRENCY})(?!\w){per}", self._amount),
            (rf"{minus}{START}{amount}(?:\s(?!p))?(?P<sign>{cents})(?!\w|/m){per}", self._amount),
        ]

    def _amount(self, match: Match) -> str:
        language, parts = self._language, match.groupdict()
        sign = parts.get("code") or match["sign"]
        number = language.numerals.parse(match["amount"]).measured_in(sign)
        code = SIGNS.get(sign, sign)
        is_cents = code not in CODES
        noun = self._cents("GBP" if sign == "p" else "EUR") if is_cents else self._name(sign, code)
        if language.is_attribute(match) and not number.fraction:
            noun = Noun(noun.one, noun.one)
        preposition = word_before(match)
        if scale := parts.get("scale"):
            words = language.join(
                language.count(number, Noun.of(language.wording.scales[scale]), preposition), noun.many
            )
        elif code in WITH_CENTS and len(number.fraction) in (1, 2):
            words = self._with_cents(number, noun, self._cents(code), preposition)
        else:
            words = language.count(number, noun, preposition)
        if unit := match["per"]:
            per = self._units.per(Noun(words, words), unit)
            words = per.one if per else f"{words} {language.wording.per} {unit}"
        return f"{language.wording.signs['-']} {words}" if match["minus"] or parts.get("inner") else words

    def _with_cents(self, number: Number, noun: Noun, cent: Noun, preposition: str) -> str:
        language, cents = self._language, int(number.fraction.ljust(2, "0"))
        parts = (
            [language.count(Number(number.whole), noun, preposition)] if number.whole.strip("0") or not cents else []
        )
        parts += [language.count(Number(str(cents)), cent, preposition)] if cents else []
        return f" {language.wording.and_cents} ".join(parts)

    def _name(self, sign: str, code: str) -> Noun:
        locale, names = self._language.locale, self._language.wording.currencies
        if sign == "$" and locale.territory in PESO_COUNTRIES:
            return Noun("peso", "pesos")
        if len(sign) == 1 and sign in names:
            return Noun.of(names[sign])
        return Noun(*(re.sub(r"\s", " ", get_currency_name(code, count, locale)) for count in (1, 2)))

    def _cents(self, code: str) -> Noun:
        return Noun.of(self._language.wording.currencies.get(code, self._language.wording.cents))
