"""The names of one home's areas, floors and entities, from Home Assistant or from the home file."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

MAX_NAMES = 20_000
MAX_NAME_CHARS = 255  # as in Home Assistant
NOTHING = (None, "", "~", "null")

T = TypeVar("T")


def _listed(value: Any) -> Any:
    """A value as a list. People leave a key empty, and write one item without its dash."""
    return [item for item in (value if isinstance(value, list) else [value]) if item not in NOTHING]


def _with_aliases(value: Any) -> Any:
    if isinstance(value, dict) and "name" in value and value.keys() <= {"name", "aliases"}:
        return [value["name"], *_listed(value.get("aliases"))]
    return value


Many = Annotated[list[T], BeforeValidator(_listed)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_CHARS)]
Kind = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\s*\w+\s*$")]
Place = Annotated[Many[Name], BeforeValidator(_with_aliases)]  # its name, then its aliases


class Entity(BaseModel):
    """One thing that can be named in a command."""

    model_config = ConfigDict(extra="forbid")

    name: Name
    domain: Kind
    device_class: Many[Kind] = Field(default=[], max_length=1)
    aliases: Many[Name] = []
    area: Many[Name] = Field(default=[], max_length=1)


class Home(BaseModel):
    """The names and sentence triggers of a home. This is also the format of the home file."""

    model_config = ConfigDict(extra="forbid")

    areas: Many[Place] = Field(default=[], max_length=MAX_NAMES)
    floors: Many[Place] = Field(default=[], max_length=MAX_NAMES)
    entities: Many[Entity] = Field(default=[], max_length=MAX_NAMES)
    triggers: Many[str] = Field(default=[], max_length=MAX_NAMES)

    def __add__(self, other: "Home") -> "Home":
        return Home.model_construct(**{key: getattr(self, key) + getattr(other, key) for key in Home.model_fields})
