"""The grammar of one language: a graph without cycles, whose paths are the sentences that can be said."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from nookvox.asr.home.key_words import KeyWords
from nookvox.asr.home.names import Home
from nookvox.asr.home.normalizer import Normalizer
from nookvox.asr.home.sentences import Block, Scope, Sentences
from nookvox.asr.home.spoken import spoken_forms
from nookvox.asr.home.templates import Choice, MissingRuleError, Node, TemplateError, TemplateExpander
from nookvox.core.errors import SettingsError

MAX_ARCS = 400_000
MAX_SPELLED = 1000  # of one range
OPENING = {"HassTurnOn": {"cover", "valve"}, "HassSetPosition": {"cover", "valve"}, "HassTurnOff": {"lock"}}
USER_DEFINED = {"script", "scene", "button", "input_button", "automation"}

Arc = tuple[Choice, int]


@dataclass(frozen=True, eq=False)
class Meaning:
    """The intent of one block of sentences, and whether it opens or unlocks something."""

    intent: str
    opens: Literal["yes", "no", "perhaps"]


class Grammar:
    """The graph, built from the templates and the home's names. Each arc leads to a state with a lower number."""

    def __init__(self, language: str, documents: Sequence[Sentences], home: Home) -> None:
        self.normalizer = Normalizer(language)
        self.arcs: list[tuple[Arc, ...]] = []
        self.ends: dict[int, Meaning] = {}
        self.left_out: dict[str, str] = {}  # the templates that cannot be used, each with a warning
        self._states: dict[tuple[Arc, ...], int] = {}
        self._known: dict[tuple[object, int], tuple[Arc, ...]] = {}
        self._size = 0
        scope = _merged(documents)
        expander = TemplateExpander(scope, home)
        first: list[Arc] = []
        for document in documents:
            for intent, block in document.blocks():
                first += self._add(expander, block, _meaning(intent, block, document), document.source)
        without_rules = TemplateExpander(Scope(), home)  # Home Assistant gives a trigger none
        for trigger in home.triggers:
            try:
                shape = without_rules.shape(trigger, Block(sentences=[]), open_lists=True)
                first += self._arcs(shape, self._end(Meaning(trigger, "perhaps"))) if shape else ()
            except TemplateError as error:
                self.left_out[trigger] = f'left out the sentence trigger "{trigger[:80]}": {error}.'
        self.arcs.append(tuple(dict.fromkeys(first)))
        self.start = len(self.arcs) - 1
        del self._states, self._known
        self.choices = list(dict.fromkeys(choice for arcs in self.arcs for choice, _ in arcs))
        texts = {text for choice in self.choices for text in choice.texts}
        self.spoken = {text: spoken_forms(text, self.normalizer) for text in texts}
        plain = self.normalizer.plain
        self.words = {self.normalizer.letters(word) for text in texts for word in plain(text).split()}
        self.skip_words = sorted({plain(word) for each in documents for word in each.skip_words} - {""}, key=len)[::-1]
        names = Counter(name for each in home.entities for name in set(map(plain, [each.name, *each.aliases])))
        self.shared_names = {name for name, count in names.items() if count > 1}
        self.key_words = KeyWords(documents[0], self.normalizer)
        self._learn_numbers()

    def opens(self, plain: str, meaning: Meaning) -> bool:
        """Whether a sentence opens or unlocks something. Of a script or a user's intent, only the words tell."""
        return self.key_words.says_open(plain) if meaning.opens == "perhaps" else meaning.opens == "yes"

    def _add(self, expander: TemplateExpander, block: Block, meaning: Meaning, source: str) -> Iterator[Arc]:
        end = self._end(meaning)
        for template in block.sentences:
            try:
                shape = expander.shape(template, block)
                yield from self._arcs(shape, end) if shape else ()
            except MissingRuleError as error:
                self.left_out[template] = f"{source or 'your rules'}: left out some sentences, because {error}."
            except TemplateError as error:
                # Home Assistant's own can break only through a rule or list that the user has replaced.
                where = source or f"Home Assistant's sentences for {meaning.intent}, with your rules and lists"
                raise SettingsError(f'{where}: "{template[:80]}": {error}.') from None

    def _end(self, meaning: Meaning) -> int:
        self.arcs.append(())
        self.ends[len(self.arcs) - 1] = meaning
        return len(self.arcs) - 1

    def _state(self, arcs: tuple[Arc, ...]) -> int:
        if arcs not in self._states:
            self._states[arcs] = len(self.arcs)
            self.arcs.append(arcs)
            self._size += len(arcs)
            if self._size > MAX_ARCS:
                raise TemplateError(f"with it the grammar is over the limit of {MAX_ARCS} steps. Use lists for choices")
        return self._states[arcs]

    def _arcs(self, shape: Node, then: int) -> tuple[Arc, ...]:
        if isinstance(shape, Choice):
            return ((shape, then),)
        if (shape, then) not in self._known:
            if shape.order == "one of":
                arcs = tuple(dict.fromkeys(arc for item in shape.items for arc in self._arcs(item, then)))
            elif shape.order == "any order":
                arcs = self._any_order(shape.items, then)
            else:
                state = then
                for item in shape.items[:0:-1]:
                    state = self._state(self._arcs(item, state))
                arcs = self._arcs(shape.items[0], state)
            self._known[shape, then] = arcs
        return self._known[shape, then]

    def _any_order(self, items: tuple[Node, ...], then: int) -> tuple[Arc, ...]:
        if (items, then) not in self._known:
            arcs: list[Arc] = []
            for index, item in enumerate(items):
                rest = items[:index] + items[index + 1 :]
                arcs += self._arcs(item, self._state(self._any_order(rest, then)) if rest else then)
            self._known[items, then] = tuple(dict.fromkeys(arcs))
        return self._known[items, then]

    def _learn_numbers(self) -> None:
        self.normalizer.learn(range(101))
        for numbers in {choice.numbers for choice in self.choices if choice.numbers}:
            some = list(islice(numbers.numbers(), MAX_SPELLED + 1))
            self.normalizer.learn(some)
            if len(some) > MAX_SPELLED:
                self.normalizer.learn([*range(1000), *range(1000, min(numbers.last, 999_000) + 1, 1000)])


def _merged(documents: Sequence[Sentences]) -> Scope:
    """The lists and rules of all files. As in Home Assistant, a later file adds to a list and replaces a rule."""
    scope = Scope(lists={}, expansion_rules={})
    for document in documents:
        scope.expansion_rules |= document.expansion_rules
        for name, own in document.lists.items():
            earlier = scope.lists[name].values if name in scope.lists and own.values else []
            scope.lists[name] = own.model_copy(update={"values": earlier + own.values})
    return scope


def _meaning(intent: str, block: Block, document: Sentences) -> Meaning:
    domains = block.domains
    if intent == "HassSetPosition" or domains & OPENING.get(intent, set()):
        return Meaning(intent, "yes")
    unknown = document.source or domains & USER_DEFINED or (intent in OPENING and not domains)
    return Meaning(intent, "perhaps" if unknown else "no")
