"""The user's own way to say a word or phrase."""

import unicodedata
from collections.abc import Mapping

import regex

from nookvox.core.errors import SettingsError
from nookvox.tts.reading.markup import Markup

# In scripts that put no spaces between words, a word can begin anywhere.
_IN_A_WORD = r"[[\w]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_EDGE = rf"(?:(?<!{_IN_A_WORD})|(?!{_IN_A_WORD}))"


def _plain(text: str) -> str:
    return " ".join(text.replace("\u2019", "'").split())


def _as_in_text(written: str) -> str:
    """An entry as it would look after markup is stripped: living_room has become "living room"."""
    markup = Markup()
    return _plain(unicodedata.normalize("NFC", markup.add(f"x {written}") + markup.finish())[1:])


class Pronunciations:
    """Replaces words and phrases by the user's spellings of them."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self._exact: dict[str, str] = {}
        for written, spoken in entries.items():
            word = _as_in_text(written)
            if not word:
                raise SettingsError(
                    f"pronunciations: {written!r} is never read aloud, so it cannot have one. Remove it."
                )
            self._exact[word] = unicodedata.normalize("NFC", spoken)
        self._folded = {word.casefold(): spoken for word, spoken in reversed(self._exact.items())}
        words = (regex.escape(word, literal_spaces=True) for word in sorted(self._exact, key=len, reverse=True))
        choices = "|".join(words).replace("'", "['\u2019]") or "(?!)"
        self._pattern = regex.compile(f"{_EDGE}(?:{choices}){_EDGE}", regex.IGNORECASE | regex.VERSION1)

    def apply(self, text: str) -> str:
        """Replace every entry in one pass, so that one entry's result is not taken for another's word."""
        return self._pattern.sub(self._spoken, text)

    def _spoken(self, match: regex.Match[str]) -> str:
        word, text = _plain(match[0]), match.string
        spoken = self._exact.get(word, self._folded.get(word.casefold(), word))
        leads, trails = text[match.start() - 1 : match.start()].isalnum(), text[match.end() : match.end() + 1].isalnum()
        return " " * leads + spoken + " " * trails
