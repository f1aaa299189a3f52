"""Expands templates, with their rules and lists, into small trees in which equal parts are one object."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any, Literal

from hassil import expression as syntax
from hassil.parse_expression import parse_sentence
from hassil.parser import ParseError
from hassil.util import check_excluded_context, check_required_context

from nookvox.asr.home.names import Home
from nookvox.asr.home.sentences import Block, Range, Scope, SlotList

MAX_TEMPLATE_CHARS = 20_000
MAX_RULE_DEPTH = 24
MAX_PERMUTED = 8
MAX_ENDINGS = 48  # parts of one word are multiplied out up to this many, so that whole words are compared


class TemplateError(Exception):
    """A template cannot be used. The message says why."""


class MissingRuleError(TemplateError):
    """A template uses a rule that no file defines. Home Assistant's own rules come and go between its releases."""

    def __init__(self, rule: str) -> None:
        is_list = rule in ("name", "area", "floor")
        cure = f"Write {{{rule}}} in its place" if is_list else "Define it under expansion_rules"
        super().__init__(f"<{rule}> is not among the expansion_rules. {cure}")


class Part(Enum):
    """What a piece of a sentence is: fixed wording, or a slot of some kind."""

    WORDING = auto()
    NAME = auto()
    PLACE = auto()
    VALUE = auto()
    NUMBER = auto()
    WILDCARD = auto()


@dataclass(frozen=True, eq=False)
class Choice:
    """A leaf of the tree: one of some texts, as written and with their spaces, or a number in a range."""

    part: Part
    texts: tuple[str, ...] = ()
    numbers: Range | None = None


@dataclass(frozen=True, eq=False)
class Group:
    """A branch of the tree: items that are said in turn, in any order, or one in place of another."""

    order: Literal["in turn", "one of", "any order"]
    items: tuple["Node", ...]


Node = Choice | Group


@lru_cache(maxsize=8192)
def _parse(template: str) -> syntax.Expression:
    if len(template) > MAX_TEMPLATE_CHARS:
        raise TemplateError(f"it is over the limit of {MAX_TEMPLATE_CHARS} characters. Move the choices into a list")
    try:
        return parse_sentence(template).expression
    except (ParseError, AssertionError, ValueError, RecursionError):
        raise TemplateError("its brackets do not match") from None


def is_readable(template: str) -> bool:
    try:
        return bool(_parse(template))
    except TemplateError:
        return False


@dataclass
class _Context:
    """The lists, rules and context of one block. Blocks that agree on them share their expanded rules."""

    scope: Scope
    required: dict[str, Any]
    excluded: dict[str, Any]
    open_lists: bool
    known: dict[tuple[str, Part], Node | None]

    def admits(self, context: dict[str, Any]) -> bool:
        return check_required_context(self.required, context, allow_missing_keys=True) and check_excluded_context(
            self.excluded, context
        )


class TemplateExpander:
    """Expands templates for one home. None stands for what cannot be said there, like a lock's name if it has none."""

    def __init__(self, scope: Scope, home: Home) -> None:
        self._scope = scope
        self._shapes: dict[object, Node] = {}
        self._contexts: dict[str, _Context] = {}
        self._names: dict[tuple[str, ...], list[str]] = {}
        for entity in home.entities:
            self._names.setdefault((entity.domain, *entity.device_class), []).extend([entity.name, *entity.aliases])
        areas = [*home.areas, *(entity.area for entity in home.entities)]
        self._places = {"area": areas, "floor": home.floors}

    def shape(self, template: str, block: Block, *, open_lists: bool = False) -> Node | None:
        """The tree of one template. With `open_lists`, as in sentence triggers, every list is a wildcard."""
        key = f"{open_lists} {block.model_dump_json(exclude={'sentences', 'slots'})}"
        if key not in self._contexts:
            scope = Scope.model_construct(
                lists=self._scope.lists | block.lists,
                expansion_rules=self._scope.expansion_rules | block.expansion_rules,
            )
            required = ({"domain": block.name_domains} if block.name_domains else {}) | block.requires_context
            self._contexts[key] = _Context(scope, required, block.excludes_context, open_lists, {})
        return self._fill(_parse(template), self._contexts[key], Part.WORDING, 0)

    def _fill(self, node: syntax.Expression, around: _Context, part: Part, depth: int) -> Node | None:
        if isinstance(node, syntax.TextChunk):
            return self._choice(part, [node.text])
        if isinstance(node, syntax.Group):
            items = [self._fill(item, around, part, depth) for item in node.items]
            real = [item for item in items if item]
            if isinstance(node, syntax.Alternative):
                return self._one_of(real)
            if len(real) < len(items):
                return None
            if not isinstance(node, syntax.Permutation):
                return self._in_turn(real) if real else self._choice(part, [""])
            if len(real) > MAX_PERMUTED:
                raise TemplateError(f"it has more than {MAX_PERMUTED} parts in any order")
            return self._group("any order", real)
        assert isinstance(node, syntax.RuleReference | syntax.ListReference)
        name = f"<{node.rule_name}>" if isinstance(node, syntax.RuleReference) else f"{{{node.list_name}}}"
        if depth > MAX_RULE_DEPTH:
            raise TemplateError(f"{name} refers to itself")
        if (name, part) not in around.known:
            if isinstance(node, syntax.ListReference):
                around.known[name, part] = self._list(node, around, depth + 1)
            elif (rule := around.scope.expansion_rules.get(node.rule_name)) is None:
                raise MissingRuleError(node.rule_name)
            else:
                around.known[name, part] = self._fill(_parse(rule), around, part, depth + 1)
        return around.known[name, part]

    def _list(self, node: syntax.ListReference, around: _Context, depth: int) -> Node | None:
        name = node.list_name
        if (inline := node.get_inline_range()) and inline[0] <= inline[1] and inline[2]:
            numbers = Range.model_validate(dict(zip(("from", "to", "step"), inline, strict=True)))
            return self._choice(Part.NUMBER, numbers=numbers)
        if around.open_lists:
            return self._choice(Part.WILDCARD)
        own = around.scope.lists.get(name)
        shapes = self._values(own, around, depth) if own else []
        if name == "name":
            kinds = [kind for kind in self._names if around.admits(dict(zip(("domain", "device_class"), kind)))]  # noqa: B905
            shapes += [self._choice(Part.NAME, [each for kind in kinds for each in self._names[kind]])] if kinds else []
        elif name in self._places:
            names = [each for place in self._places[name] for each in place]
            shapes += [self._choice(Part.PLACE, names)] if names else []
        elif not own:
            raise TemplateError(f"{{{name}}} is not among the lists")
        return self._one_of(shapes)

    def _values(self, own: SlotList, around: _Context, depth: int) -> list[Node]:
        if own.range:
            return [self._choice(Part.NUMBER, numbers=own.range)]
        if own.wildcard:
            return [self._choice(Part.WILDCARD)]
        values = [value.template for value in own.values if around.admits(value.context)]
        texts = [value for value in values if set(value).isdisjoint("()[]{}<>|")]
        templates = [value for value in values if not set(value).isdisjoint("()[]{}<>|")]
        shapes = [self._fill(_parse(template), around, Part.VALUE, depth) for template in templates]
        return [shape for shape in shapes if shape] + ([self._choice(Part.VALUE, texts)] if texts else [])

    def _choice(self, part: Part, texts: Iterable[str] = (), numbers: Range | None = None) -> Choice:
        unique = tuple(dict.fromkeys(texts))
        choice = self._shapes.setdefault((part, unique, numbers), Choice(part, unique, numbers))
        assert isinstance(choice, Choice)
        return choice

    def _group(self, order: Literal["in turn", "one of", "any order"], items: Sequence[Node]) -> Node:
        group = Group(order, tuple(items))
        return items[0] if len(items) == 1 else self._shapes.setdefault((order, group.items), group)

    def _one_of(self, items: Sequence[Node]) -> Node | None:
        texts: Mapping[Part, list[str]] = {Part.WORDING: [], Part.VALUE: []}
        others = []
        for item in _opened("one of", items):
            if isinstance(item, Choice) and item.part in texts:
                texts[item.part].extend(item.texts)
            else:
                others.append(item)
        merged = [self._choice(part, some) for part, some in texts.items() if some]
        return self._group("one of", [*merged, *dict.fromkeys(others)]) if items else None

    def _in_turn(self, items: Sequence[Node]) -> Node:
        joined: list[Node] = []
        for item in _opened("in turn", items):
            last = joined[-1] if joined else None
            if isinstance(last, Choice) and isinstance(item, Choice) and _belong_together(last, item):
                joined[-1] = self._choice(item.part, (left + right for left in last.texts for right in item.texts))
            else:
                joined.append(item)
        return self._group("in turn", joined)


def _opened(order: str, items: Sequence[Node]) -> list[Node]:
    """The items, with small groups of the same order flattened. A large one is better shared as it is."""
    small = [item.items if isinstance(item, Group) and item.order == order else (item,) for item in items]
    return [each for item, inner in zip(items, small, strict=True) for each in (inner if len(inner) < 4 else [item])]


def _belong_together(left: Choice, right: Choice) -> bool:
    if left.part != right.part or left.part not in (Part.WORDING, Part.VALUE):
        return False
    if any(len(choice.texts) == 1 and not choice.texts[0].strip() for choice in (left, right)):
        return True
    in_one_word = any(text[-1:].strip() for text in left.texts) and any(text[:1].strip() for text in right.texts)
    return len(left.texts) * len(right.texts) <= (MAX_ENDINGS if in_one_word else 1)
