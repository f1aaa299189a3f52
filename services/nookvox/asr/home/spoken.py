"""The ways in which a written name can be said: "Plug #3" as "plug three", and "1st Floor" as "first floor"."""

import re
from contextlib import suppress
from functools import cache
from itertools import islice, product

from babel import Locale, UnknownLocaleError
from hassil.numbers import get_rbnf_engine
from unicode_rbnf.engine import FormatPurpose, RbnfError

from nookvox.asr.home.normalizer import Normalizer

MAX_FORMS = 32
_SIGN_WORDS = {"+": ("plus",), "#": ("number", "nummer", "numero", "numer")}  # each serves several languages
# A whole number, with what may be an ordinal's ending, or a sign that is read as a word.
_READ_ALOUD = re.compile(r"((?<![\d.,/])\d{1,6}(?![.,/]?\d)(?:\.|[^\W\d_]{1,3}\b)?|[&+#])")


def spoken_forms(text: str, normalizer: Normalizer) -> list[str]:
    """The letters of each way to say a text. The first is the text as it is written."""
    pieces = _READ_ALOUD.split(text)
    readings = [_readings(piece, normalizer) if index % 2 else [piece] for index, piece in enumerate(pieces)]
    forms = ("".join(each) for each in islice(product(*readings), MAX_FORMS))
    return list(dict.fromkeys(normalizer.letters(normalizer.plain(form)) for form in forms))


def _readings(piece: str, normalizer: Normalizer) -> list[str]:
    if not (number := re.match(r"\d+", piece)):
        words = [_word_for_and(normalizer.language)] if piece in "&+" else []
        return [piece, *words, *_SIGN_WORDS.get(piece, ())]
    ending = piece[number.end() :]
    cardinals = [f"{words} {ending}" for words in normalizer.spell(int(number[0]))]
    ordinals = _ordinals(normalizer.language, int(number[0])) if ending else ()
    return list(dict.fromkeys([piece, *ordinals, *cardinals]))


@cache
def _word_for_and(language: str) -> str:
    with suppress(UnknownLocaleError, ValueError, KeyError):
        return str(Locale.parse(language.partition("-")[0]).list_patterns["standard"]["2"].format("", ""))
    return ""


def _ordinals(language: str, number: int) -> list[str]:
    with suppress(ValueError, RbnfError, ArithmeticError):
        return list(get_rbnf_engine(language).format_number(number, FormatPurpose.ORDINAL).text_by_ruleset.values())
    return []
