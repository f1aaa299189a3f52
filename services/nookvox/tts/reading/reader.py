"""Turns written text, whole or as it streams in, into pieces of spoken text."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from babel import Locale, localedata

from nookvox.tts.reading.markup import BREAK, Markup, tidy
from nookvox.tts.reading.normalizer import Normalizer
from nookvox.tts.reading.pronunciations import Pronunciations
from nookvox.tts.reading.rules.abbreviations import without_title_dots
from nookvox.tts.reading.rules.dates import after_an_ordinal
from nookvox.tts.reading.rules.wording import WORDINGS
from nookvox.tts.reading.splitter import Splitter

_PHONEMES = re.compile(r"(\[\[.*?\]\])")  # eSpeak's notation, which is passed on as it is


@dataclass(frozen=True)
class Conventions:
    """The rules for reading one language."""

    after_an_ordinal: frozenset[str] = frozenset()
    normalizer: Normalizer | None = None  # without one, numbers and symbols are left to eSpeak


@lru_cache(16)
def conventions(language: str) -> Conventions:
    """The rules for a voice's language, such as en_GB or en-gb-x-rp. The first call reads its locale data."""
    code, region, *_ = *re.findall("[a-z0-9]+", language.lower()), "", ""
    name = next((name for name in (f"{code}_{region.upper()}", code) if code and localedata.exists(name)), None)
    if name is None:
        return Conventions()
    locale = Locale.parse(name)
    return Conventions(after_an_ordinal(locale), Normalizer(locale) if code in WORDINGS else None)


class Reader:
    """Reads one reply: it drops markup, splits sentences, and then applies pronunciations and spells numbers out."""

    def __init__(self, conventions: Conventions, pronunciations: Pronunciations) -> None:
        self._normalizer = conventions.normalizer
        self._pronunciations = pronunciations
        self._markup = Markup(conventions.after_an_ordinal)
        self._splitter = Splitter(self._normalizer.unfinished if self._normalizer else None)

    def add(self, text: str) -> list[str]:
        """Take more text, and return the pieces that are now complete."""
        return self._spoken(self._split(self._markup.add(text)))

    def finish(self) -> list[str]:
        return self._spoken(self._split(self._markup.finish()) + self._splitter.finish())

    def _split(self, plain: str) -> list[str]:
        *blocks, rest = plain.split(BREAK)
        pieces = []
        for block in blocks:
            pieces += self._splitter.add(block)
            # A full stop gives a heading or an item the tune of an ending, and its pause.
            pieces += [piece + "." * (piece[-1].isalnum() or piece[-1] in "%°€$£") for piece in self._splitter.finish()]
        return pieces + self._splitter.add(rest)

    def _spoken(self, pieces: list[str]) -> list[str]:
        spoken = (
            self._spell_out(self._pronunciations.apply(tidy(unicodedata.normalize("NFC", piece)))) for piece in pieces
        )
        return [" ".join(piece.split()) for piece in spoken if any(map(str.isalnum, piece))]

    def _spell_out(self, text: str) -> str:
        text = without_title_dots(text)
        if not self._normalizer:
            return text
        parts = _PHONEMES.split(text)
        parts[::2] = map(self._normalizer.spell_out, parts[::2])
        return "".join(parts)
