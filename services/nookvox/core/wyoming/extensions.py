"""Two events of our own between the satellite and the wake service. Other wake services skip the first."""

from dataclasses import asdict, dataclass, field
from typing import Self

from wyoming.event import Event

from nookvox.core.errors import RequestError
from nookvox.core.wyoming import fields

TUNE = "nookvox-tune"
SCORES = "nookvox-scores"  # "words": for each name, its "scores" since the last event, and its "usual" threshold


def is_threshold(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value <= 1


@dataclass(frozen=True)
class Tune:
    """For this client alone, from now on."""

    thresholds: dict[str, float] = field(default_factory=dict)  # by the name that it asked for
    scores: bool = False

    def event(self) -> Event:
        return Event(TUNE, asdict(self))

    @classmethod
    def from_event(cls, event: Event) -> Self:
        if not all(map(is_threshold, (fields.optional(event, "thresholds", dict) or {}).values())):
            raise RequestError(f"{TUNE}: send thresholds above 0 and up to 1.")
        return cls(event.data.get("thresholds") or {}, bool(fields.optional(event, "scores", bool)))
