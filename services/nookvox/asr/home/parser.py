"""Tells whether a text is, word for word, a sentence of the grammar or the start of one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nookvox.asr.contract import Completeness
from nookvox.asr.home.grammar import Grammar, Meaning
from nookvox.asr.home.templates import Choice, Part

MAX_NUMBER_CHARS = 80
_IN_NUMBER = frozenset("0123456789.-/")
MIN_FAMILIAR_WORDS = 4
MIN_UNFINISHED_CHARS = 3  # where there are no spaces to count words by


@dataclass(frozen=True)
class Parse:
    """The parser's verdict on a text."""

    is_sentence: bool
    completeness: Completeness
    only_fits_wildcard: bool = False  # it fits only through a wildcard, yet is made of the grammar's own words


class _Position(NamedTuple):
    """A point that the parser has reached, in the grammar and in the text."""

    state: int
    at: int  # in the text
    wild: bool = False
    named: bool = False  # it has passed a name that only one entity has


class Parser:
    """Follows every path through a grammar that fits a text."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._normalizer = grammar.normalizer
        # Each text in its plain form, with whether it must begin and end a word.
        self._pieces: dict[str, list[tuple[Choice, bool, bool]]] = defaultdict(list)
        plain = {text: self._normalizer.plain(text) for text in {t for each in grammar.choices for t in each.texts}}
        for choice in grammar.choices:
            for text in choice.texts:
                if plain[text] or choice.part in (Part.WORDING, Part.VALUE):
                    self._pieces[plain[text]].append((choice, text[:1].isspace(), text[-1:].isspace()))
        self._words = {word for piece in self._pieces for word in piece.split()}
        self._sorted = sorted(self._pieces)
        self._longest = max(map(len, self._pieces), default=0)

    def read(self, text: str) -> Parse:
        plain = self._normalizer.plain(text)
        parse = self._read(plain)
        if not parse.is_sentence and (shorter := self.without_skip_words(plain)) != plain:
            other = self._read(shorter)
            if other.is_sentence or other.completeness == Completeness.UNFINISHED:
                return other
        return parse

    def without_skip_words(self, plain: str) -> str:
        space = " " if self._normalizer.is_spaced else ""
        plain = f"{space}{plain}{space}"
        for words in self._grammar.skip_words:
            plain = plain.replace(f"{space}{words}{space}", space)
        return plain.strip()

    def _read(self, text: str) -> Parse:
        if not text:
            return Parse(False, Completeness.UNSURE)
        stops, inside = self._walk(text)
        ends = [place for place in stops if place.state in self._grammar.ends]
        if whole := [place for place in ends if not place.wild]:
            return Parse(True, Completeness.UNSURE if self._can_change(whole, stops, inside) else Completeness.COMPLETE)
        if ends:
            return Parse(True, Completeness.UNSURE, only_fits_wildcard=self._is_familiar(text))
        goes_on = inside or any(not place.wild for place in stops)
        return Parse(False, Completeness.UNFINISHED if goes_on and not self._may_answer(text) else Completeness.UNSURE)

    def _may_answer(self, text: str) -> bool:
        """Whether the text could be the whole answer to a question, like "in the kitchen" or "five minutes"."""
        if not self._normalizer.is_spaced:
            return len(text) < MIN_UNFINISHED_CHARS or self._is_name(text)
        words = text.split()
        ends_in_name = any(self._is_name(" ".join(words[start:])) for start in range(min(3, len(words))))
        return len(words) == 1 or self._normalizer.number(words[0]) is not None or (ends_in_name and len(words) <= 3)

    def _is_name(self, text: str) -> bool:
        return any(choice.part in (Part.NAME, Part.PLACE) for choice, _, _ in self._pieces.get(text, ()))

    def _is_familiar(self, text: str) -> bool:
        words = text.split()
        return (
            len(words) >= MIN_FAMILIAR_WORDS and sum(word not in self._words for word in words) <= 1 + len(words) // 8
        )

    def _walk(self, text: str) -> tuple[list[_Position], list[tuple[Choice, _Position]]]:
        """Follow the text through the grammar. Return where it can end: between choices, and inside a long one."""
        matches = {at: self._matches(text, at) for at in range(len(text) + 1) if text[at : at + 1] != " "}
        begun = {at: self._begun(text[at:]) for at in matches if at < len(text)}
        boundaries = [at for at in matches if self._is_boundary(text, at)]
        waiting = [_Position(self._grammar.start, 0)]
        seen, inside = set(waiting), []
        while waiting:
            state, at, wild, named = waiting.pop()
            for choice, then in self._grammar.arcs[state]:
                if choice.part == Part.WILDCARD:
                    # A sentence that is all wildcard up to here says nothing about the text.
                    following = [
                        _Position(then, to, True, named) for to in boundaries if to > at and (at or to < len(text))
                    ]
                else:
                    following = [_Position(then, to, wild, named or lone) for to, lone in matches[at].get(choice, ())]
                    if not wild and choice in begun.get(at, ()):
                        inside.append((choice, _Position(then, at, wild, named)))
                for place in following:
                    if place not in seen:
                        seen.add(place)
                        waiting.append(place)
        return [place for place in seen if place.at == len(text)], inside

    def _is_boundary(self, text: str, at: int) -> bool:
        return not self._normalizer.is_spaced or at in (0, len(text)) or " " in text[at - 1 : at + 1]

    def _matches(self, text: str, at: int) -> dict[Choice, list[tuple[int, bool]]]:
        """For each choice that fits here: where the text goes on, and whether that was one entity's name."""
        found = defaultdict(list)
        for end in range(at, min(len(text), at + max(self._longest, MAX_NUMBER_CHARS)) + 1):
            piece, to = text[at:end], end + (text[end : end + 1] == " ")
            begins, ends = self._is_boundary(text, at), self._is_boundary(text, end)
            for choice, must_begin, must_end in self._pieces.get(piece, ()):
                if (begins or not must_begin) and (ends or not must_end):
                    found[choice].append((to, choice.part == Part.NAME and piece not in self._grammar.shared_names))
            # Digits may have a prefix or an ending, but are never part of a longer number.
            whole_digits = piece[-1:].isdigit() and not _IN_NUMBER.intersection(text[at - 1 : at] + text[end : end + 1])
            if (whole_digits if piece[-1:].isdigit() else begins and ends) and (
                number := self._normalizer.number(piece)
            ) is not None:
                for choice in self._grammar.ranges:
                    if choice.numbers and number in choice.numbers:
                        found[choice].append((to, False))
        return found

    def _begun(self, rest: str) -> set[Choice]:
        prefix = rest + " " * self._normalizer.is_spaced
        longer = self._sorted[bisect_left(self._sorted, prefix) : bisect_left(self._sorted, prefix + "\U0010ffff")]
        return {choice for piece in longer if piece != rest for choice, _, _ in self._pieces[piece]}

    def _can_change(
        self, whole: list[_Position], stops: list[_Position], inside: list[tuple[Choice, _Position]]
    ) -> bool:
        """Whether more words could change the command. "Right now" cannot, nor the room of a unique name."""
        meanings = {self._grammar.ends[place.state] for place in whole}
        intents = {meaning.intent for meaning in meanings}
        if any(choice.part != Part.WORDING for choice, _ in inside):
            return True
        for place in [*stops, *(place for _, place in inside)]:
            for step in () if place.wild else self._ahead(place.state):
                if isinstance(step, Meaning):
                    if step.intent not in intents or not (place.named or step in meanings):
                        return True
                elif step != Part.WORDING and not (step == Part.PLACE and place.named):
                    return True
        return False

    def _ahead(self, state: int) -> Iterator[Part | Meaning]:
        waiting, seen = [state], {state}
        while waiting:
            state = waiting.pop()
            if state in self._grammar.ends:
                yield self._grammar.ends[state]
            for choice, then in self._grammar.arcs[state]:
                yield choice.part
                if then not in seen:
                    seen.add(then)
                    waiting.append(then)
