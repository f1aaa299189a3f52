"""Rules for Roman numerals in English, where eSpeak would say "World War roman two"."""

import re
from itertools import pairwise

from nookvox.tts.reading.rules.language import Language, Match, Rule, after, before

_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50}
_NUMERAL = r"\b(?=[IVXL])(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})\b(?<=[IVXL])(?![-/&]|\.\w|['\u2019](?!s\b))"
_LABEL = (
    r"World War|Super Bowl|Part|Chapter|Act|Scene|Book|Volume|Episode|Phase|Stage|Type|Class|Grade|Level|Title|Article"
)
_NUMBERED = re.compile(rf"\b(?:{_LABEL}) $")
_NUMBERED_IN_ANY_CASE = re.compile(_NUMBERED.pattern, re.IGNORECASE)
_RULER = re.compile(
    r"\b(?:(?P<title>King|Queen|Pope|Emperor|Empress|Tsar|Prince|Kaiser|Pharaoh)(?: [A-Z]\w+){1,2}"
    r"|Henry|Edward|George|Charles|James|William|Richard|Elizabeth|Mary|Louis|Philip|Napoleon|Frederick|Wilhelm"
    r"|Peter|Catherine|Nicholas|Alexander|Ivan|John|Paul|Pius|Leo|Benedict|Ramesses) $"
)
_NAME = re.compile(r"\b(?!An?\b|The\b)[A-Z][a-z]+ $")


class RomanNumerals:
    """The rules for numerals from I to LXXXIX, which count only after a name or a word such as "Part"."""

    def __init__(self, language: Language) -> None:
        self._language = language

    def rules(self) -> list[Rule]:
        if self._language.code != "en":
            return []
        return [(rf"\bWW(II?|[12])\b|{_NUMERAL}", self._numeral)]

    def _numeral(self, match: Match) -> str | None:
        spell, letters, words = self._language.spell, match[0], before(match)
        if match[1]:
            return f"World War {spell(1 if match[1] in ('I', '1') else 2)}"
        values = [_VALUES[letter] for letter in letters]
        value = sum(-this if this < following else this for this, following in pairwise([*values, 0]))
        is_also_a_word = len(letters) == 1 or letters in ("XL", "XX", "XXX", "LX")  # I, a size, a model
        if letters not in ("L", "XL") and (_NUMBERED if is_also_a_word else _NUMBERED_IN_ANY_CASE).search(words):
            return spell(value)
        if (ruler := _RULER.search(words)) and "L" not in letters:
            # "Tell Mary I called" has no numeral, and "John V. Lee" has an initial.
            is_certain = ruler["title"] or not is_also_a_word or re.match(r"[,;:!?)'\u2019]|\.?$", after(match))
            return f"the {spell(value, 'ordinal')}" if is_certain else None
        return spell(value) if _NAME.search(words) and not is_also_a_word else None
