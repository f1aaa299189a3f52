"""A language's words for numbers, for the minus sign and for the decimal mark, from CLDR's spell-out rules."""

from collections.abc import Iterator
from functools import lru_cache

from babel import Locale
from babel.core import get_global
from babel.numbers import get_decimal_symbol
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import PluralFormatPart, RbnfRule, RbnfSpecialRule, SubRulePart, SubType, TextRulePart

from nookvox.tts.reading.cldr.gaps import DECIMAL_WORDS, MINUS_WORD
from nookvox.tts.reading.rules.numerals import MAX_DIGITS, Number

COUNTING = "spellout-numbering"
FEMININE = "spellout-cardinal-feminine"


@lru_cache(16)
def number_words(locale: Locale) -> "NumberWords":
    return NumberWords(locale)


class NumberWords:
    """Says numbers in one language. `say` leaves whole numbers in digits, which eSpeak reads better than words."""

    def __init__(self, locale: Locale) -> None:
        self._decimal_mark = get_decimal_symbol(locale)
        self._language = locale.language
        known = RbnfEngine.get_supported_languages()
        names = (locale.language, get_global("parent_exceptions").get(locale.language))  # nb has its rules from no
        self._engine = next((RbnfEngine.for_language(name) for name in names if name in known), None)
        self.minus = next(map(self._words, self._rules(RbnfSpecialRule.NEGATIVE_NUMBER)), MINUS_WORD)
        self._decimal_rule = next(self._rules(RbnfSpecialRule.IMPROPER_FRACTION), None)
        self._decimal_word = DECIMAL_WORDS.get(locale.language) or (
            self._decimal_rule and self._words(self._decimal_rule)
        )

    def spell(self, digits: str) -> str:
        """A whole number in words, or digit by digit if it is a code. Without rules, the digits stay."""
        if not self._engine:
            return digits
        if len(digits) > MAX_DIGITS or (len(digits) > 1 and not int(digits[0])):
            return " ".join(map(self.spell, digits))
        return self._spell(int(digits), COUNTING)

    def say(self, number: Number) -> str:
        """A number with a word for its decimal mark. Without rules, the language's own mark is left to eSpeak."""
        if not number.fraction:
            return number.whole
        if not self._decimal_word:
            return f"{number.whole}{self._decimal_mark}{number.fraction}"
        if self._decimal_rule and (as_tenths := self._as_tenths(number, self._decimal_rule)):
            return as_tenths
        # Where the mark is a comma, two decimals are said as one number.
        together = self._decimal_mark == "," and len(number.fraction) == 2 and not number.fraction.startswith("0")
        decimals = number.fraction if together else " ".join(number.fraction)
        return f"{number.whole} {self._decimal_word} {decimals}"

    def _as_tenths(self, number: Number, rule: RbnfRule) -> str | None:
        """The number as "two whole, five tenths", if the language has it so, as Russian and Kazakh do."""
        sets = {part.type: part.ruleset_name for part in rule.parts if isinstance(part, SubRulePart)}
        denominators = self._engine.rulesets.get(sets.get(SubType.REMAINDER) or "") if self._engine else None
        tenths = denominators.numeric_rules.get(10 ** len(number.fraction)) if denominators else None
        if not (tenths and self._words(tenths)) or len(number.whole) > MAX_DIGITS:
            return None
        return f"{self._words(rule, int(number.whole))} {self._words(tenths, int(number.fraction))}"

    def _words(self, rule: RbnfRule, count: int | None = None) -> str:
        """A rule's own words. With a count, that is spelled in its place and the words agree with it."""
        words = []
        for part in rule.parts:
            if isinstance(part, TextRulePart):
                words.append(part.text)
            elif isinstance(part, PluralFormatPart):
                words.append(part.render(count or 0, self._language))
            elif isinstance(part, SubRulePart) and part.type == SubType.QUOTIENT and count is not None:
                # The library loses the rule set's name inside square brackets. Parts of a whole are feminine.
                has_gender = self._engine and FEMININE in self._engine.rulesets
                words.append(self._spell(count, part.ruleset_name or (FEMININE if has_gender else COUNTING)))
        return _plain(" ".join(words))

    def _spell(self, value: int, rule_set: str) -> str:
        assert self._engine is not None
        return _plain("".join(self._engine.iter_format_number(value, rule_set)))

    def _rules(self, kind: RbnfSpecialRule) -> Iterator[RbnfRule]:
        """The cardinals' rules of one kind that have words. Fractions are feminine where there is a choice."""
        rule_sets = self._engine.rulesets if self._engine else {}
        for name in (COUNTING, "spellout-cardinal", FEMININE, *rule_sets):
            rule = rule_sets[name].special_rules.get(kind) if name in rule_sets else None
            if rule and self._words(rule):
                yield rule


def _plain(words: str) -> str:
    return " ".join(words.replace("\xad", "").replace("\u200b", "").split())
