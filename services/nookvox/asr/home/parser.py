"""Finds the sentences of the grammar that have the same letters as a text.

Spaces, accents, punctuation and the way of writing a number do not count, since none of them can be heard.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from nookvox.asr.home.grammar import Grammar, Meaning
from nookvox.asr.home.normalizer import Normalizer
from nookvox.asr.home.templates import Choice, Part

MAX_NUMBER_CHARS = 80
_IN_NUMBER = frozenset("0123456789.-/")
# The parser drops a path at once if the next letter cannot continue it. Sets of letters are masks of bits.
_ANY_LETTER = -1
_WILDCARD = 1


class Piece(NamedTuple):
    """A part of a sentence: what the grammar writes for it, and which letters of the text it stands for."""

    part: Part
    written: str
    start: int
    stop: int


class Sentence(NamedTuple):
    """A path through the grammar. Sorted, the best way to read a text comes first."""

    wild_letters: int = 0
    minus_name_letters: int = 0  # Home Assistant too prefers an entity's name to other words
    respelt_pieces: int = 0
    pieces: tuple[Piece, ...] = ()
    meaning: Meaning | None = None  # set once it is whole

    @property
    def text(self) -> str:
        return " ".join("".join(piece.written for piece in self.pieces).split())


class Position(NamedTuple):
    """A point that the parser has reached, in the text and in the grammar."""

    at: int
    minus_state: int  # arcs lead to lower states, so that sorted positions are in the order in which they are reached
    wild: bool = False
    named: bool = False  # it has passed a name that only one entity has

    @property
    def state(self) -> int:
        return -self.minus_state


@dataclass(frozen=True)
class Parse:
    """Where in the grammar a text can end."""

    sentences: list[Sentence]  # the best first
    stops: list[Position]  # between two choices
    inside: list[tuple[Choice, Position]]  # after a word of a longer choice, with the position after that choice


class Words:
    """A text as the parser reads it: its letters, and where among them each word begins."""

    def __init__(self, text: str, normalizer: Normalizer) -> None:
        self.written = normalizer.words(text)
        self.plain = normalizer.plain(text)
        self.each = [normalizer.letters(normalizer.plain(word)) for word in self.written]
        prefixes = accumulate(self.each, lambda before, word: normalizer.letters(f"{before} {word}"), initial="")
        *shorter, self.letters = prefixes
        self.starts = [self.after(len(prefix)) for prefix in shorter] + [len(self.letters)]

    def after(self, end: int) -> int:
        """Where the next piece begins, which is past the space between two numbers."""
        return end + (self.letters[end : end + 1] == " ")

    def can_cut(self, at: int) -> bool:
        return not (at and _IN_NUMBER.issuperset(self.letters[at - 1 : at + 1].ljust(2)))

    def runs(self, at: int) -> Iterator[tuple[int, str]]:
        """Each run of whole words from here: where it stops, and how it was written."""
        first = self.starts.index(at) if at in self.starts else len(self.written)
        for stop in range(first + 1, len(self.written) + 1):
            if self.starts[stop] > at:
                yield self.starts[stop], "".join(self.written[first:stop])


class Parser:
    """Follows every path through a grammar that fits a text."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._normalizer = normalizer = grammar.normalizer
        self._pieces: dict[str, list[tuple[Choice, str]]] = defaultdict(list)  # by their letters
        self._beginnings: dict[str, set[Choice]] = defaultdict(set)  # by the letters of their first words
        self._plain = {text: normalizer.plain(text) for text in grammar.spoken}
        for choice in grammar.choices:
            for text in choice.texts:
                for letters in grammar.spoken[text]:
                    if letters or choice.part in (Part.WORDING, Part.VALUE):
                        self._pieces[letters].append((choice, text))
                for beginning in accumulate(normalizer.words(self._plain[text])[:-1]):
                    self._beginnings[normalizer.letters(beginning)].add(choice)
        self._longest = max(map(len, self._pieces), default=0)
        self._skipped = {normalizer.letters(words) for words in grammar.skip_words}
        self._first_letters: dict[Choice, int] = defaultdict(int)
        for letters, pieces in self._pieces.items():
            for choice, _ in pieces if letters else ():
                self._first_letters[choice] |= _bit(letters)
        for choice in grammar.choices:
            self._first_letters[choice] |= ~_WILDCARD if choice.numbers else _WILDCARD * (choice.part == Part.WILDCARD)
        self._optional = {choice for choice, _ in self._pieces.get("", ())}
        self._next_letters: list[int] = []  # by state
        for arcs in grammar.arcs:
            self._next_letters.append(reduce(or_, (self._letters_on(*arc) for arc in arcs), 0))

    def parse(self, words: Words) -> Parse:
        """Where the text can end. Wildcards are tried only if it is no sentence without them, as in Home Assistant."""
        parse = self._parse(words, with_wildcards=False)
        return parse if parse.sentences else self._parse(words, with_wildcards=True)

    def _letters_on(self, choice: Choice, then: int) -> int:
        return self._first_letters[choice] | (self._next_letters[then] if choice in self._optional else 0)

    def _parse(self, words: Words, *, with_wildcards: bool) -> Parse:
        matches, numbers = cache(partial(self._matches, words)), cache(partial(self._numbers, words))
        best = {Position(0, -self._grammar.start): Sentence()}
        waiting, inside = list(best), []

        @cache
        def wanted(at: int) -> int:
            is_open = at == len(words.letters) or None in matches(at)
            return _ANY_LETTER if is_open else _bit(words.letters[at:]) | _WILDCARD * with_wildcards

        def reach(position: Position, so_far: Sentence, piece: Piece) -> None:
            if wanted(position.at) != _ANY_LETTER and not wanted(position.at) & self._next_letters[position.state]:
                return
            sentence = self._longer(so_far, piece, words)
            if position not in best:
                heapq.heappush(waiting, position)
            if position not in best or sentence[:3] < best[position][:3]:
                best[position] = sentence

        while waiting:
            here = heapq.heappop(waiting)
            at, so_far = here.at, best[here]
            begun = () if here.wild else self._beginnings.get(words.letters[at:], ())
            fitting = matches(at)
            for piece in fitting.get(None, ()):
                reach(here._replace(at=piece.stop), so_far, piece)
            for choice, then in self._grammar.arcs[here.state]:
                if choice in begun:
                    inside.append((choice, here._replace(minus_state=-then)))
                if choice in fitting:
                    pieces = fitting[choice]
                elif choice.numbers:
                    pieces = [piece for number, piece in numbers(at) if number in choice.numbers]
                elif with_wildcards and choice.part == Part.WILDCARD:
                    # A sentence that is all wildcard says nothing about the text.
                    runs = [run for run in words.runs(at) if at or run[0] < len(words.letters)]
                    pieces = [Piece(Part.WILDCARD, written, at, stop) for stop, written in runs]
                else:
                    continue
                for piece in pieces:
                    is_wild = here.wild or piece.part == Part.WILDCARD
                    reach(Position(piece.stop, -then, is_wild, here.named or self._is_unique(piece)), so_far, piece)
        stops = [position for position in best if position.at == len(words.letters)]
        ends = self._grammar.ends
        whole = [best[stop]._replace(meaning=ends[stop.state]) for stop in stops if stop.state in ends]
        return Parse(sorted(whole, key=lambda each: each[:3]), stops, inside)

    def _is_unique(self, piece: Piece) -> bool:
        return piece.part == Part.NAME and self._plain[piece.written] not in self._grammar.shared_names

    def is_name(self, plain: str) -> bool:
        pieces = self._pieces.get(self._normalizer.letters(plain), ())
        return any(choice.part in (Part.NAME, Part.PLACE) for choice, _ in pieces)

    def _longer(self, sentence: Sentence, piece: Piece, words: Words) -> Sentence:
        length = piece.stop - piece.start
        return Sentence(
            sentence.wild_letters + length * (piece.part == Part.WILDCARD),
            sentence.minus_name_letters - length * (piece.part == Part.NAME),
            sentence.respelt_pieces + (self._plain.get(piece.written, "") not in words.plain),
            (*sentence.pieces, piece),
        )

    def _matches(self, words: Words, at: int) -> Mapping[Choice | None, list[Piece]]:
        """The pieces that begin here, by their choice. Under None are words such as "please", which fit anywhere."""
        found: dict[Choice | None, list[Piece]] = defaultdict(list)
        for end in filter(words.can_cut, range(at, min(len(words.letters), at + self._longest) + 1)):
            for choice, text in self._pieces.get(words.letters[at:end], ()):
                found[choice].append(Piece(choice.part, text, at, words.after(end)))
        for stop, written in words.runs(at):
            if words.letters[at:stop] in self._skipped:
                found[None].append(Piece(Part.WORDING, written + " " * self._normalizer.is_spaced, at, stop))
        return found

    def _numbers(self, words: Words, at: int) -> list[tuple[float, Piece]]:
        ends = filter(words.can_cut, range(at + 1, min(len(words.letters), at + MAX_NUMBER_CHARS) + 1))
        read = ((self._normalizer.number(words.letters[at:end]), words.after(end)) for end in ends)
        return [(number, Piece(Part.NUMBER, str(number), at, stop)) for number, stop in read if number is not None]


def _bit(letters: str) -> int:
    """The bit of the first letter. Letters may share one, which costs only time."""
    return 2 << ord(letters[0]) % 127
