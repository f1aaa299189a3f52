"""The sentences of a grammar that sound most like a text, found without listing them.

The text is cut at a few dozen places. Each word and name of the grammar gets its edit distance to every stretch between
two cuts. One pass backwards through the graph then gives the least cost from each state and cut to an end, and with
that as its guide a best-first search reads off whole sentences, the nearest first.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, count, islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from nookvox.asr.home.grammar import Grammar, Meaning
from nookvox.asr.home.templates import Choice, Part

NEVER = 80  # three of these still fit in a byte
MAX_WORDS = 40
USUAL_CUTS = 22
MAX_STRETCH = 48  # letters
MAX_GUESSED_NUMBER = 100  # larger ones are offered only if they were heard
WILDCARD_COST = 0.4  # a letter; at 0 a wildcard would swallow every text
MAX_STEPS = 1200
TEXTS_PER_STEP = 6
WORDINGS = 3  # of the same names and values, or they would crowd out all others

Costs = NDArray[np.uint8]


@dataclass(frozen=True)
class NearMatch:
    """A sentence that the search found."""

    text: str
    meaning: Meaning
    content: tuple[tuple[Part, str], ...]  # all but the wording
    free: str  # what its wildcards hold

    @property
    def gist(self) -> object:
        """A key that all wordings of one command share. A value counts by its first letters, as endings vary."""
        return self.meaning.intent, frozenset(text[:5] if part == Part.VALUE else text for part, text in self.content)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(text for part, text in self.content if part in (Part.NAME, Part.PLACE, Part.VALUE) and text)


@dataclass(frozen=True)
class _Options:
    """The texts that one choice can stand for."""

    texts: list[str]
    rows: NDArray[np.intp]  # of the table of distances


class _Start(NamedTuple):
    """The beginning of a sentence, as the search extends it."""

    text: str
    content: tuple[tuple[Part, str], ...]
    free: str
    costs: Costs  # up to each cut

    def then(self, part: Part, more: str, costs: Costs) -> "_Start":
        content = () if part == Part.WORDING else ((part, "" if part == Part.WILDCARD else more.strip()),)
        return _Start(self.text + more, self.content + content, self.free + f" {more}" * (part == Part.WILDCARD), costs)


class NearestSearch:
    """The search over one grammar, with the tables that do not depend on the text."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._normalizer = grammar.normalizer
        self._rows: dict[str, int] = {}
        self._row_of_text: dict[str, int] = {}
        self._options = {choice: self._options_of(choice) for choice in grammar.choices}
        self._vocabulary = list(self._rows)
        # Choices that differ only in spaces and spelling share their costs.
        kinds: dict[object, int] = {}
        self._kind = {
            choice: kinds.setdefault(frozenset(each.rows) if choice.texts else choice, len(kinds))
            for choice, each in self._options.items()
        }
        self._examples = list({kind: choice for choice, kind in self._kind.items()}.values())
        self._levels = self._by_level()
        self._starts = [0, *accumulate(map(len, grammar.arcs))]
        self._arcs = np.array([(self._kind[choice], to) for arcs in grammar.arcs for choice, to in arcs]).reshape(-1, 2)
        del self._row_of_text

    def _row(self, text: str) -> int:
        if text not in self._row_of_text:
            sound = self._normalizer.sounds(self._normalizer.plain(text))
            self._row_of_text[text] = self._rows.setdefault(sound, len(self._rows))
        return self._row_of_text[text]

    def _options_of(self, choice: Choice) -> _Options:
        texts = list(choice.texts)
        if choice.numbers:
            texts = [str(number) for number in range(MAX_GUESSED_NUMBER + 1) if number in choice.numbers]
        elif choice.part in (Part.NAME, Part.PLACE):
            texts = [text for text in texts if self._row(text) != self._row("")]
        return _Options(texts, np.array([self._row(text) for text in texts], np.intp))

    def _by_level(self) -> list[tuple[NDArray[np.intp], list[NDArray[np.intp]]]]:
        """The states, grouped by their longest way to an end, so that a group is computed at once.

        In a group, those with most arcs come first. With it come its states' first arcs, second arcs, and so on.
        """
        depths: list[int] = []
        levels = defaultdict(list)
        for state, arcs in enumerate(self._grammar.arcs):
            depths.append(1 + max((depths[to] for _, to in arcs), default=-1))
            if arcs and state != self._grammar.start:
                levels[depths[-1]].append((state, list({(self._kind[choice], to) for choice, to in arcs})))
        result = []
        for _, level in sorted(levels.items()):
            level.sort(key=lambda item: -len(item[1]))
            ranks = [np.array([arcs[n] for _, arcs in level if n < len(arcs)]) for n in range(len(level[0][1]))]
            result.append((np.array([state for state, _ in level]), ranks))
        return result

    def nearest(self, plain: str, most: int, max_cost: int) -> list[NearMatch]:
        """The `most` nearest sentences within `max_cost` edits of a plain text, the nearest first."""
        words = (
            plain.split() if self._normalizer.is_spaced else [each.strip() for each in self._normalizer.words(plain)]
        )
        if not 0 < len(words) <= MAX_WORDS or not self._grammar.choices:
            return []
        table, options = self._distances(words)
        size = table.shape[1]
        costs = np.stack([table[options[choice].rows].min(0, initial=NEVER) for choice in self._examples])
        to_end = np.full((len(self._grammar.arcs), size), NEVER, np.uint8)
        to_end[list(self._grammar.ends), -1] = 0
        for states, ranks in self._levels:
            best = np.full((len(states), size), NEVER, np.uint8)
            for arcs in ranks:
                np.minimum(best[: len(arcs)], _through(costs, to_end, arcs), out=best[: len(arcs)])
            to_end[states] = best
        return list(islice(self._search(table, options, costs, to_end, min(max_cost, NEVER - 1)), most))

    def _distances(self, words: list[str]) -> tuple[Costs, dict[Choice, _Options]]:
        """The table of edit distances, indexed by row, end cut and start cut, and each choice's options.

        The options include those that only this text supplies: its numbers, and its words for a wildcard.
        """
        pieces = [self._normalizer.sounds(word) or word for word in words]
        heard, edges = "".join(pieces), [0, *accumulate(map(len, pieces))]
        cuts = sorted({*edges, *islice(self._inner_cuts(heard, edges), max(6, USUAL_CUTS - len(edges)))})
        pairs = [(a, b) for b in range(len(cuts)) for a in range(b + 1) if cuts[b] - cuts[a] <= MAX_STRETCH]
        stretches = {heard[cuts[a] : cuts[b]]: 0 for a, b in pairs}
        column = {stretch: index for index, stretch in enumerate(stretches)}
        found = cdist(
            self._vocabulary, list(column), scorer=Levenshtein.distance, dtype=np.uint8, score_cutoff=NEVER - 1
        )
        columns = np.full((len(cuts), len(cuts)), len(column))
        for a, b in pairs:
            columns[b, a] = column[heard[cuts[a] : cuts[b]]]
        known = np.pad(found, ((0, 0), (0, 1)), constant_values=NEVER).take(columns, axis=1)

        # Any run of words can fill a wildcard, and a number that was heard fits its range at no cost.
        numbers = self._normalizer.numbers_in(words)
        runs = [(a, b) for b in range(len(edges)) for a in range(b)]
        own = np.full((len(runs) + len(numbers), len(cuts), len(cuts)), NEVER, np.uint8)
        for row, (a, b) in enumerate([*runs, *numbers]):
            cost = min(NEVER, 1 + round(WILDCARD_COST * (edges[b] - edges[a]))) if row < len(runs) else 0
            own[row, cuts.index(edges[b]), cuts.index(edges[a])] = cost
        texts = [(" " * self._normalizer.is_spaced).join(words[a:b]) for a, b in [*runs, *numbers]]
        options = dict(self._options)
        for choice, usual in self._options.items():
            if choice.part == Part.WILDCARD:
                options[choice] = _Options(texts[: len(runs)], len(known) + np.arange(len(runs)))
            elif choice.numbers:
                rows = [len(runs) + n for n, number in enumerate(numbers.values()) if number in choice.numbers]
                others = [n for n, text in enumerate(usual.texts) if int(text) not in numbers.values()]
                options[choice] = _Options(
                    [texts[row] for row in rows] + [usual.texts[n] for n in others],
                    np.concatenate([len(known) + np.array(rows, np.intp), usual.rows[others]]),
                )
        return np.concatenate([known, own]), options

    def _inner_cuts(self, heard: str, edges: list[int]) -> Iterator[int]:
        """Cuts inside words, as two may be heard as one: first at the edge of a known word, then in long words."""
        ranked = []
        for start, stop in pairwise(edges):
            for cut in range(start + 1, stop):
                known = sum(len(side) for side in (heard[start:cut], heard[cut:stop]) if side in self._rows)
                ranked.append((heard[start:stop] in self._rows, -known - min(cut - start, stop - cut), cut))
        return (cut for *_, cut in sorted(ranked))

    def _search(
        self, table: Costs, options: dict[Choice, _Options], costs: Costs, to_end: Costs, max_cost: int
    ) -> Iterator[NearMatch]:
        """The best-first search. An entry has reached a state, or has yet to pick a text on its way there."""
        order = count(0, -1)  # among equals, finish the latest
        nothing = _Start("", (), "", np.array([0, *[NEVER] * (table.shape[1] - 1)], np.uint8))
        heap: list[tuple[int, int, _Start, Choice | None, int]] = [(0, 0, nothing, None, self._grammar.start)]
        seen: set[tuple[int, str]] = set()
        wordings: Counter[object] = Counter()
        for _ in range(MAX_STEPS):
            if not heap:
                return
            _, _, start, choice, state = heapq.heappop(heap)
            if choice:
                after = (table[options[choice].rows] + start.costs).min(2, initial=NEVER)
                totals = (after + to_end[state]).min(1)
                best = np.argsort(totals, kind="stable")[:TEXTS_PER_STEP]
                for index in best[totals[best] <= max_cost][::-1]:
                    longer = start.then(choice.part, options[choice].texts[index], after[index])
                    heapq.heappush(heap, (int(totals[index]), next(order), longer, None, state))
                continue
            if (key := (state, start.text.replace(" ", ""))) in seen or wordings[state, start.content] >= WORDINGS:
                continue
            seen.add(key)
            wordings[state, start.content] += 1
            if meaning := self._grammar.ends.get(state):
                yield NearMatch(" ".join(start.text.split()), meaning, start.content, start.free)
                continue
            arcs = self._arcs[self._starts[state] : self._starts[state + 1]]
            totals = (_through(costs, to_end, arcs) + start.costs).min(1)
            for index in np.flatnonzero(totals <= max_cost)[::-1]:
                choice, to = self._grammar.arcs[state][index]
                heapq.heappush(heap, (int(totals[index]), next(order), start, choice, to))


def _through(costs: Costs, to_end: Costs, arcs: NDArray[np.intp]) -> Costs:
    """For each arc and cut, the least cost from there to an end."""
    least: Costs = (costs[arcs[:, 0]] + to_end[arcs[:, 1], :, None]).min(1, initial=NEVER)
    return least
