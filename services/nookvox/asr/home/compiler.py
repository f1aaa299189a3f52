"""Compiles a grammar into the automaton over letters that steers the decoder."""

from collections.abc import Iterable
from itertools import islice

from nookvox.asr.guided.automaton import WILDCARD, Arc, Automaton
from nookvox.asr.guided.letters import letters_of
from nookvox.asr.home.grammar import MAX_SPELLED, Grammar
from nookvox.asr.home.sentences import Range
from nookvox.asr.home.templates import Choice, Part


def compile_automaton(grammar: Grammar) -> Automaton:
    """The automaton allows a little more than the grammar, such as "205" for "20.5". The parser has the last word."""
    indexes: dict[tuple[bytes, ...], int] = {(b"*",): WILDCARD}

    def index(texts: Iterable[str]) -> int:
        return indexes.setdefault(tuple(sorted({letters_of(text).encode() for text in texts})), len(indexes))

    def in_turn(choice: Choice) -> list[int]:
        if choice.part == Part.WILDCARD:
            return [WILDCARD]
        if choice.numbers:
            return [index(texts) for texts in _number_parts(choice.numbers, grammar)]
        return [index(form for text in choice.texts for form in grammar.spoken[text])]

    parts = {choice: in_turn(choice) for choice in grammar.choices}
    arcs: list[tuple[Arc, ...]] = [() for _ in grammar.arcs]

    def chain(choices: list[int], then: int) -> Arc:
        for choice in choices[:0:-1]:
            arcs.append(((choice, then),))
            then = len(arcs) - 1
        return choices[0], then

    for state, leaving in enumerate(grammar.arcs):
        arcs[state] = tuple(dict.fromkeys(chain(parts[choice], then) for choice, then in leaving))
    # Words such as "please" may come first and last.
    polite, end = index(["", *grammar.skip_words]), len(arcs)
    arcs += [(), ((polite, grammar.start),)]
    for state in grammar.ends:
        arcs[state] = ((polite, end),)
    return Automaton(arcs, list(indexes), start=end + 1, ends=frozenset([end]))


def _number_parts(numbers: Range, grammar: Grammar) -> list[list[str]]:
    """A range's numbers, in digits and in words. A long range has two parts: thousands and the rest."""
    spell = grammar.normalizer.spell
    if len(some := list(islice(numbers.numbers(), MAX_SPELLED + 1))) <= MAX_SPELLED:
        return [[text for number in some for text in (str(number), *spell(number))]]
    thousands = range(1, min(numbers.last // 1000, 999) + 1)
    return [
        ["", *(text for number in thousands for text in (str(number), *spell(1000 * number)))],
        ["", *(text for number in range(1000) for text in (str(number), f"{number:03}", *spell(number)))],
    ]
