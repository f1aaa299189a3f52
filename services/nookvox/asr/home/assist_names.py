"""Works out the names by which Assist knows each entity, from Home Assistant's states and registries.

Assist matches an entity's aliases and nothing else. A null alias stands for the computed name, which the API does not
give, and which can differ from `friendly_name`. Releases from before that change match `friendly_name` and the aliases.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nookvox.asr.home.names import MAX_NAME_CHARS, Entity

Entry = Mapping[str, Any]


def clean_names(*given: object) -> list[str]:
    """The texts among these, trimmed and without repeats."""
    return [*dict.fromkeys(each.strip()[:MAX_NAME_CHARS] for each in given if isinstance(each, str) and each.strip())]


def assist_entities(
    states: Sequence[Entry], entries: Mapping[str, Entry | None], devices: Sequence[Entry]
) -> Iterator[Entity]:
    """The entities of these states that have a name in Assist. `entries` are from the entity registry, by id."""
    by_id = {device["id"]: device for device in devices}
    lists_every_name = any("next_name_part" in each or None in _aliases(each) for each in entries.values() if each)
    for state in states:
        domain, _, object_id = state["entity_id"].partition(".")
        shown = state["attributes"].get("friendly_name") or object_id.replace("_", " ")
        entry = entries.get(state["entity_id"])
        aliases = _aliases(entry) if entry and lists_every_name else [None, *_aliases(entry or {})]
        computed = _computed_name(entry, by_id) if entry and "next_name_part" in entry else shown
        if names := clean_names(*(computed if alias is None else alias for alias in aliases)):
            kind = [each for each in clean_names(state["attributes"].get("device_class")) if each.isidentifier()]
            yield Entity(name=names[0], domain=domain, device_class=kind, aliases=names[1:])


def _aliases(entry: Entry) -> list[str | None]:
    return list(entry.get("aliases", []))


def _computed_name(entry: Entry, devices: Mapping[str, Entry]) -> str:
    """The entity's own name, after those of its device and that one's parent, as far as `next_name_part` leads."""
    parts = [entry["original_name"] if entry["name"] is None else entry["name"]]
    owner: Entry | None = entry
    for link in ("device", "parent_device"):
        owner = devices.get(owner[f"{link}_id"]) if owner and owner.get("next_name_part") == link else None
        parts.append(owner and (owner["name_by_user"] or owner["name"]))
    return " ".join(filter(None, reversed(parts)))
