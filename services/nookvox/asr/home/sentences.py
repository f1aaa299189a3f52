"""The format of sentence templates, both Home Assistant's own and those in its custom_sentences."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from home_assistant_intents import get_intents, get_languages
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from nookvox.asr.home.names import NOTHING, Many
from nookvox.core.languages import home_assistant_language

Keys = BeforeValidator(lambda value: {} if value in NOTHING else value)
Context = Annotated[dict[str, Any], Keys]


class Range(BaseModel, frozen=True):
    """A list of numbers, given by its ends."""

    first: int = Field(alias="from")
    last: int = Field(alias="to")
    step: int = Field(default=1, gt=0)
    fractions: Literal["halves", "tenths"] | None = None

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.first > self.last:
            raise ValueError("from is more than to")
        return self

    def __contains__(self, number: float) -> bool:
        whole, tenths = divmod(round(number * 10, 6), 10)
        return int(whole) in range(self.first, self.last + 1, self.step) and tenths in self._tenths

    def numbers(self) -> Iterator[float]:
        wholes = range(self.first, self.last + 1, self.step)
        return (whole + tenths / 10 if tenths else whole for whole in wholes for tenths in self._tenths)

    @property
    def _tenths(self) -> range:
        return range(0, 10, {None: 10, "halves": 5, "tenths": 1}[self.fractions])


class Value(BaseModel):
    template: str = Field(alias="in")
    out: Any = None
    context: Context = {}


class SlotList(BaseModel):
    """What a {list} in a template stands for: values, a range of numbers, or a wildcard."""

    values: Many[Annotated[Value, BeforeValidator(lambda v: {"in": v} if isinstance(v, str) else v)]] = []
    range: Range | None = None
    wildcard: bool = False

    @model_validator(mode="after")
    def _has_a_kind(self) -> Self:
        if not ("values" in self.model_fields_set or self.range or self.wildcard):
            raise ValueError("a list needs values, a range or wildcard: true")
        return self


class Scope(BaseModel):
    """The lists and rules that templates can refer to."""

    lists: Annotated[dict[str, SlotList], Keys] = {}
    expansion_rules: Annotated[dict[str, str], Keys] = {}


class Block(Scope):
    """Templates of one intent that share their slots and context."""

    sentences: Many[str]
    slots: Context = {}
    requires_context: Context = {}
    excludes_context: Context = {}
    name_domains: Many[str] = []

    @property
    def domains(self) -> set[str]:
        """Those of the entities that its sentences are about; none if it does not say."""
        given = [self.name_domains, self.slots.get("domain"), self.requires_context.get("domain")]
        named = (each for some in given for each in (some if isinstance(some, list) else [some]))
        return {each for each in named if isinstance(each, str)}


class Intent(BaseModel):
    data: Many[Block]


class Sentences(Scope):
    """One file of sentences."""

    intents: Annotated[dict[str, Annotated[Intent, BeforeValidator(lambda given: given or {"data": []})]], Keys] = {}
    skip_words: Many[str] = []
    settings: Context = {}
    source: str = ""  # the user's file; empty for Home Assistant's own

    def blocks(self) -> Iterator[tuple[str, Block]]:
        """Each block, with the name of its intent."""
        return ((name, block) for name, intent in self.intents.items() for block in intent.data)


def grammar_language(tag: str) -> str:
    """Home Assistant's name for a language. One that it lacks can still have the user's own sentences."""
    return home_assistant_language(tag, get_languages())


def built_in_document(language: str) -> dict[str, Any]:
    """Home Assistant's own sentences for a language, as it stores them; none if it lacks that language."""
    return (get_intents(language) or {}) if language in get_languages() else {}


def built_in(language: str) -> Sentences:
    return Sentences.model_validate(built_in_document(language))
