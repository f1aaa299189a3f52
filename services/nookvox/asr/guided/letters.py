"""Reduces a text to what can be heard of it: its letters and digits, with no case, accents, spaces or punctuation."""

import re
import unicodedata

SPOKEN_SIGNS = "%°"
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u9fff"  # Thai, kana and Han


def words_of(text: str) -> list[str]:
    """The words of a text. In a script without spaces, each character is one."""
    return re.findall(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+", text)


def letters_of(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("\u0131", "i")
    kept = (each for each in bare if unicodedata.category(each)[0] in "LMN" or each in SPOKEN_SIGNS)
    return unicodedata.normalize("NFC", "".join(kept).replace("\u02bc", ""))


def token_letters(token: bytes) -> bytes:
    """The letters of a model's token, in UTF-8. A token that holds only a part of a character stays as it is."""
    try:
        return letters_of(token.decode()).encode()
    except UnicodeDecodeError:
        return token.replace(b" ", b"")
