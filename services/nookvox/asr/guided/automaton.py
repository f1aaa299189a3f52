"""The home's grammar as an automaton over letters, which tells the search what may come next.

Letters are bytes of UTF-8 here, because a model's token can end in the middle of a character.
"""

import pickle
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, lru_cache

Arc = tuple[int, int]  # a choice, and the state that it leads to


class Wild(IntEnum):
    """Whether a way through the grammar has taken a wildcard."""

    NO = 0
    AFTER_WORDS = 1
    FROM_THE_START = 2


# A choice, the letters of it that have been spelt, the state that it leads to, and the way there.
Position = tuple[int, bytes, int, Wild]

WILDCARD = 0  # the choice that stands for any run of the words that were heard
MAX_WILD_WORDS = 40


@dataclass(frozen=True)
class Automaton:
    """A graph without cycles. Each arc is a choice among spellings, such as the names of all lights."""

    arcs: Sequence[tuple[Arc, ...]]  # by the state that they leave
    spellings: Sequence[tuple[bytes, ...]]  # by choice, sorted
    start: int
    ends: frozenset[int]

    def packed(self) -> bytes:
        """The automaton as it is sent with each search. Copying bytes costs far less than pickling it every time."""
        return pickle.dumps(self)

    @staticmethod
    @lru_cache(maxsize=4)
    def unpacked(packed: bytes) -> "Automaton":
        automaton: Automaton = pickle.loads(packed)
        return automaton


@dataclass(eq=False)
class Node:
    """Everywhere in the grammar that some letters can lead to."""

    positions: dict[int, list[Position]]  # by the letter that they take next
    is_end: bool
    wild: Wild  # of the least wild way to it
    following: dict[int, "Node"] = field(default_factory=dict)


class Walker:
    """Follows letters through an automaton for one search. It works out only the nodes that the search asks for."""

    def __init__(self, automaton: Automaton, heard_words: Sequence[bytes]) -> None:
        lengths = range(1, MAX_WILD_WORDS + 1)
        runs = {
            b"".join(heard_words[first : first + length]) for first in range(len(heard_words)) for length in lengths
        }
        self._spellings = [tuple(sorted(runs - {b""})), *automaton.spellings[1:]]
        self._automaton = automaton
        self._ahead = cache(self._look_ahead)
        self.start = self._node(self._leaving(automaton.start, Wild.NO, Wild.FROM_THE_START), Wild.FROM_THE_START)

    def follow(self, node: Node, letters: bytes) -> Node | None:
        """The node that these letters lead to, or None if no sentence goes on like that."""
        for letter in letters:
            if letter not in node.positions:
                return None
            if letter not in node.following:
                more, positions = bytes([letter]), node.positions[letter]
                moved = [(choice, spelt + more, then, wild) for choice, spelt, then, wild in positions]
                node.following[letter] = self._node(moved, Wild.AFTER_WORDS)
            node = node.following[letter]
        return node

    def _leaving(self, state: int, wild: Wild, if_wildcard: Wild) -> list[Position]:
        arcs = self._automaton.arcs[state]
        return [(choice, b"", then, wild or (if_wildcard if choice == WILDCARD else wild)) for choice, then in arcs]

    def _node(self, waiting: list[Position], if_wildcard: Wild) -> Node:
        positions: dict[int, list[Position]] = defaultdict(list)
        reached: set[tuple[int, Wild]] = set()
        least_wild = min(wild for *_, wild in waiting)
        waiting = list(dict.fromkeys(waiting))
        while waiting:
            choice, spelt, then, wild = position = waiting.pop()
            is_whole, letters = self._ahead(choice, spelt)
            for letter in letters:
                positions[letter].append(position)
            if is_whole and (then, wild) not in reached:
                reached.add((then, wild))
                waiting += self._leaving(then, wild, if_wildcard)
        return Node(dict(positions), any(state in self._automaton.ends for state, _ in reached), least_wild)

    def _look_ahead(self, choice: int, spelt: bytes) -> tuple[bool, list[int]]:
        """Whether these letters are a whole spelling of the choice, and the letters with which others go on."""
        spellings = self._spellings[choice]
        at = bisect_left(spellings, spelt)
        is_whole = spellings[at : at + 1] == (spelt,)
        at += is_whole
        letters = []
        while at < len(spellings) and spellings[at].startswith(spelt):
            letters.append(spellings[at][len(spelt)])
            at = bisect_left(spellings, spelt + bytes([letters[-1] + 1]), at)
        return is_whole, letters
