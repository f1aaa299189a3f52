"""Asks hassil, the matcher of Home Assistant itself, what a text means in this home."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hassil import Intents, SlotList, TextSlotList, TextSlotValue, WildcardSlotList, recognize_best
from hassil.parse_expression import parse_sentence
from hassil.util import fold_case, is_template, merge_dict, normalize_for_matching

from nookvox.asr.home.names import Home
from nookvox.asr.home.sentences import Sentences, built_in_document
from nookvox.asr.home.templates import is_readable

OWN = "is_own"  # in a block's metadata: it comes from the user's files, which Home Assistant prefers
# Sentences such as "turn on the lights" match only from a satellite that has a room.
IN_A_ROOM = {"area": {"value": "", "text": ""}}


@dataclass(frozen=True)
class Command:
    """What Home Assistant would do with a text. Two wordings of one command are equal."""

    intent: str
    slots: frozenset[tuple[str, str]]
    name_said: str = field(default="", compare=False)  # the words that hassil took for an entity's name


def as_matched(text: str) -> str:
    """A text as hassil compares it. Two texts that agree in this form mean the same to Home Assistant."""
    return fold_case(normalize_for_matching(text).text).strip()


class Recognizer:
    """Home Assistant's sentences for one language, with the user's own, the sentence triggers and the home's names."""

    def __init__(self, language: str, own: Sequence[Sentences], home: Home, left_out: Collection[str] = ()) -> None:
        self._language = language
        merged: dict[str, Any] = {"intents": {}} | built_in_document(language) | {"language": language}
        for sentences in own:
            merge_dict(merged, _document(sentences))
        blocks = [block for intent in merged["intents"].values() for block in intent["data"]]
        for block in blocks:
            block["sentences"] = [template for template in block["sentences"] if template not in left_out]
        for scope in (merged, *blocks):
            _drop_unreadable(scope)
        self._intents = Intents.from_dict(merged)
        triggers = [trigger for trigger in home.triggers if trigger not in left_out]
        intents = {trigger: {"data": [{"sentences": [trigger]}]} for trigger in triggers}
        self._triggers = Intents.from_dict({"language": language, "intents": intents})
        for trigger in map(parse_sentence, triggers):
            self._triggers.slot_lists |= {name: WildcardSlotList(name) for name in trigger.list_names()}
        self._lists = {name: self._with_own(name, values) for name, values in _names(home).items()}

    def command(self, text: str) -> Command | None:
        """What the text means, or None if Home Assistant would not understand it. Triggers come first."""
        result = recognize_best(text, self._triggers, language=self._language) or recognize_best(
            text,
            self._intents,
            self._lists,
            intent_context=IN_A_ROOM,
            language=self._language,
            best_metadata_key=OWN,
            best_slot_name="name",
        )
        if not result:
            return None
        slots = frozenset((name, _comparable(slot.value)) for name, slot in result.entities.items())
        name = result.entities.get("name")
        return Command(result.intent.name, slots, as_matched(name.text) if name else "")

    def _with_own(self, name: str, values: Iterable[tuple[str, str, dict[str, str]]]) -> SlotList:
        """A list of the home's names, with those that the user's files add to it."""
        own = self._intents.slot_lists.get(name)
        named = [TextSlotValue.from_tuple(value, allow_template=False) for value in values if as_matched(value[0])]
        if isinstance(own, TextSlotList):
            return TextSlotList(name, named + own.values)
        return own or TextSlotList(name, named)


def _comparable(value: object) -> str:
    """A slot's value. hassil gives digits as a float, and a number in words as an int."""
    return str(float(value)) if isinstance(value, int | float) else as_matched(str(value))


def _names(home: Home) -> dict[str, list[tuple[str, str, dict[str, str]]]]:
    """For each list: what is said, the name that it stands for, and its context."""
    areas = [*home.areas, *(entity.area for entity in home.entities)]
    return {
        "name": [
            (
                name,
                entity.name,
                dict(zip(("domain", "device_class"), [entity.domain, *entity.device_class], strict=False)),
            )
            for entity in home.entities
            for name in (entity.name, *entity.aliases)
        ],
        "area": [
            (name, meant, {}) for name, meant in {name: place[0] for place in areas[::-1] for name in place}.items()
        ],
        "floor": [(name, place[0], {}) for place in home.floors for name in place],
    }


def _document(sentences: Sentences) -> dict[str, Any]:
    """One of the user's files, in the shape that hassil reads."""
    document = sentences.model_dump(by_alias=True, exclude_defaults=True, exclude={"source"})
    for intent in document.get("intents", {}).values():
        for block in intent["data"]:
            block["metadata"] = {OWN: True}
    return document


def _drop_unreadable(scope: dict[str, Any]) -> None:
    """hassil parses every rule and value. No sentence uses one that it cannot, or the grammar would have refused."""
    scope["expansion_rules"] = {
        name: rule for name, rule in scope.get("expansion_rules", {}).items() if is_readable(rule)
    }
    for own in scope.get("lists", {}).values():
        if "values" in own or not own:
            texts = ((value, value if isinstance(value, str) else value["in"]) for value in own.get("values", ()))
            own["values"] = [value for value, text in texts if not is_template(text) or is_readable(text)]
