"""Cut text, whole or as it streams in, into pieces that can be spoken one at a time."""

import re
from collections.abc import Sequence
from itertools import pairwise

from sentence_stream import SentenceBoundaryDetector

MAX_PIECE_CHARACTERS = 300
CONTEXT_CHARACTERS = 24  # longer than any abbreviation
_CLAUSE_END = re.compile(r"(?:[,;:!?)\u2013\u2014]|(?<!\d)\.)(?=\s)|[\n\uff0c\u3001\uff1b\uff1a]")
_NUMBER_AND_NEIGHBOURS = re.compile(r"(?<!\S)(?:\S{1,12} )?[^\s\d]{0,4}\d\S*(?: \S{0,12}){0,2}")
# The detector would take these units for an initial or a title, and wait for a whole further sentence.
_END_AFTER_UNIT = re.compile(r"(?:\d ?(?:[A-Z]|ms)|[°º] ?[CF])\.")
# Control characters end the text early in eSpeak, and lone surrogates cannot be passed to it at all.
_UNSPEAKABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff]")


def cut_at(may_follow: Sequence[bool], limit: int) -> int:
    """The longest length within the limit that ends on an allowed item; failing that, the limit."""
    if len(may_follow) <= limit:
        return len(may_follow)
    return next((index + 1 for index in reversed(range(limit)) if may_follow[index]), limit)


def _first_length(text: str) -> int:
    """Where to cut a long text: at a late clause, else at a word, and if possible not before a number's unit."""
    start = MAX_PIECE_CHARACTERS // 4
    if clause_ends := [match.end() for match in _CLAUSE_END.finditer(text, start)]:
        return min(clause_ends[-1], MAX_PIECE_CHARACTERS)
    joined = _NUMBER_AND_NEIGHBOURS.sub(lambda match: "x" * len(match[0]), text)
    if (space := joined.rfind(" ", start, MAX_PIECE_CHARACTERS - CONTEXT_CHARACTERS)) > 0:
        return space + 1
    return cut_at([character.isspace() for character in text], MAX_PIECE_CHARACTERS)


class Splitter:
    """Splits text into sentences. It decides character by character, so how the text arrived makes no difference."""

    def __init__(self, unfinished: re.Pattern[str] | None = None) -> None:
        """`unfinished` finds the dots that end no sentence in this language: abbreviations and ordinals."""
        self._unfinished = unfinished
        self._text = ""
        self._gap = 0  # characters since the last letter

    def add(self, text: str) -> list[str]:
        """Take more text, and return the pieces that are now complete."""
        pieces = []
        for character in _UNSPEAKABLE.sub(" ", text.replace("\r", "")):
            self._text += character
            if character.isalpha():
                pieces += [self._take(length) for length in self._sentence_lengths()]
                self._gap = 0
            else:
                self._gap += 1
            if len(self._text) > MAX_PIECE_CHARACTERS:
                pieces.append(self._take(_first_length(self._text)))
        return _speakable(pieces)

    def finish(self) -> list[str]:
        return _speakable([self._take(len(self._text))])

    def _take(self, length: int) -> str:
        piece, self._text = self._text[:length], self._text[length:]
        return piece

    def _sentence_lengths(self) -> list[int]:
        """The lengths of the sentences that end in the gap before the newest letter."""
        gap = self._text[-self._gap - 1 : -1]
        if not gap.strip() or (gap.isascii() and (self._text[-1].islower() or not any(map(str.isspace, gap)))):
            return []
        tail = self._text[-len(gap) - CONTEXT_CHARACTERS :].replace("*", "+")  # the detector would remove asterisks
        tail = _END_AFTER_UNIT.sub(lambda match: match[0].replace(".", "!"), tail)
        if self._unfinished:
            tail = self._unfinished.sub(lambda match: match[0].replace(".", ","), tail)
        tail = tail[tail.rfind(" ", 0, max(0, len(tail) - len(gap) - 1)) + 1 :]
        ends, at = [0], 0
        for sentence in SentenceBoundaryDetector().add_chunk(tail):
            at = tail.index(sentence, at) + len(sentence)
            ends.append(len(self._text) - len(tail) + at)
        return [end - start for start, end in pairwise(ends)]


def _speakable(pieces: list[str]) -> list[str]:
    return [piece.strip() for piece in pieces if any(character.isalnum() for character in piece)]
