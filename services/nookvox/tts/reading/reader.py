"""Turns written text, whole or as it streams in, into pieces of spoken text."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from nookvox.tts.reading.cldr.locales import locale_for
from nookvox.tts.reading.markup import BREAK, PAUSE, Markup, tidy
from nookvox.tts.reading.normalizer import Normalizer, normalizer_for
from nookvox.tts.reading.pauses import MAX_REPLY_PAUSES_MS, Pause
from nookvox.tts.reading.pronunciations import Pronunciations
from nookvox.tts.reading.reasoning import ReasoningFilter
from nookvox.tts.reading.rules.abbreviations import without_title_dots
from nookvox.tts.reading.rules.dates import after_an_ordinal
from nookvox.tts.reading.splitter import Splitter

Piece = str | Pause

_PHONEMES = re.compile(r"(\[\[.*?\]\])")  # eSpeak's notation, which is passed on as it is


@dataclass(frozen=True)
class Conventions:
    """The rules for reading one language."""

    after_an_ordinal: frozenset[str] = frozenset()
    normalizer: Normalizer | None = None  # a language that CLDR lacks has none, and is left to eSpeak


@lru_cache(16)
def conventions(language: str) -> Conventions:
    """The rules for a voice's language, such as en_GB or en-gb-x-rp. The first call reads its locale data."""
    locale = locale_for(language)
    return Conventions(after_an_ordinal(locale), normalizer_for(locale)) if locale else Conventions()


class Reader:
    """Reads one reply: it drops reasoning and markup, splits sentences, applies pronunciations and spells numbers."""

    def __init__(self, conventions: Conventions, pronunciations: Pronunciations) -> None:
        self._normalizer = conventions.normalizer
        self._pronunciations = pronunciations
        self._reasoning = ReasoningFilter()
        self._markup = Markup(conventions.after_an_ordinal)
        self._splitter = Splitter(self._normalizer.unfinished if self._normalizer else None)
        self._pauses_left_ms = MAX_REPLY_PAUSES_MS

    def add(self, text: str) -> list[Piece]:
        """Take more text, and return the pieces that are now complete."""
        return self._pieces(self._markup.add(self._reasoning.add(text)))

    def finish(self) -> list[Piece]:
        plain = self._markup.add(self._reasoning.finish()) + self._markup.finish()
        return [*self._pieces(plain), *self._spoken(self._splitter.finish())]

    def _pieces(self, plain: str) -> list[Piece]:
        *parts, rest = plain.split(PAUSE)
        pieces: list[Piece] = []
        for text, asked_ms in zip(parts[::2], parts[1::2], strict=True):
            pieces += self._spoken(self._split(text) + self._ended_with(","))  # the sentence goes on after the pause
            if length_ms := min(int(asked_ms), self._pauses_left_ms):
                self._pauses_left_ms -= length_ms
                pieces.append(Pause(length_ms))
        return [*pieces, *self._spoken(self._split(rest))]

    def _split(self, plain: str) -> list[str]:
        *blocks, rest = plain.split(BREAK)
        pieces = []
        for block in blocks:
            # A full stop gives a heading or an item the tune of an ending, and its pause.
            pieces += self._splitter.add(block) + self._ended_with(".")
        return pieces + self._splitter.add(rest)

    def _ended_with(self, mark: str) -> list[str]:
        """The text that the splitter holds, with this mark after it unless it has its own."""
        return [piece + mark * (piece[-1].isalnum() or piece[-1] in "%°€$£") for piece in self._splitter.finish()]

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
