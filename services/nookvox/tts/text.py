"""Cut text, whole or as it streams in, into pieces that can be spoken one at a time."""

import re
from collections.abc import Iterator, Sequence

from sentence_stream import SentenceBoundaryDetector

MAX_PIECE_CHARACTERS = 300
_CLAUSE_END = re.compile(r"[,;:.!?)\u2013\u2014](?=\s)|[\n\uff0c\u3001\uff1b\uff1a]")
# Control characters end the text early in eSpeak, and lone surrogates cannot be passed to it at all.
_UNSPEAKABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff]")


def cut_at(may_follow: Sequence[bool], limit: int) -> int:
    """The longest length within the limit that ends on an allowed item; failing that, the limit."""
    if len(may_follow) <= limit:
        return len(may_follow)
    return next((index + 1 for index in reversed(range(limit)) if may_follow[index]), limit)


def _first_length(text: str) -> int:
    """At a clause if there is one in the later part, else at a word."""
    head = text[: MAX_PIECE_CHARACTERS + 1]
    clause_ends = [match.end() for match in _CLAUSE_END.finditer(head, MAX_PIECE_CHARACTERS // 4)]
    if clause_ends:
        return min(clause_ends[-1], MAX_PIECE_CHARACTERS)
    return cut_at([character.isspace() for character in head], MAX_PIECE_CHARACTERS)


def _short_pieces(text: str) -> Iterator[str]:
    while len(text) > MAX_PIECE_CHARACTERS:
        length = _first_length(text)
        yield text[:length]
        text = text[length:]
    yield text


class Splitter:
    def __init__(self) -> None:
        self._sentences = SentenceBoundaryDetector()
        self._waiting_characters = 0

    def add(self, text: str) -> list[str]:
        """The pieces that are now complete."""
        text = _UNSPEAKABLE.sub(" ", text.replace("\r", ""))
        sentences = self._sentences.add_chunk(text)
        pieces = [piece for sentence in sentences for piece in _short_pieces(sentence)]
        self._waiting_characters = len(text) + (0 if sentences else self._waiting_characters)
        if text and self._waiting_characters > 2 * MAX_PIECE_CHARACTERS:
            # No sentence end in sight. The last piece may still grow, so it goes back, with the space that it ended on.
            *ready, rest = _short_pieces(self._sentences.finish())
            pieces += ready + self._sentences.add_chunk(rest + " " * text[-1].isspace())
            self._waiting_characters = len(rest)
        return _speakable(pieces)

    def finish(self) -> list[str]:
        self._waiting_characters = 0
        return _speakable(list(_short_pieces(self._sentences.finish())))


def _speakable(pieces: list[str]) -> list[str]:
    return [piece.strip() for piece in pieces if any(character.isalnum() for character in piece)]
