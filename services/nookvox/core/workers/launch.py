"""What passes between the supervisor and a worker process."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol


class Engine(Protocol):
    """A plain synchronous class, built from one picklable config, that may crash or hang."""

    def self_test(self) -> None:
        """Do real work with a known answer. Raise EngineError if the answer is wrong."""


@dataclass(frozen=True)
class Launch:
    """One way to run an engine."""

    label: str  # for people: "base on cuda:0 (float16)"
    engine: str  # "module:Class"; only the worker imports it
    config: object
    extra: str  # the extra that installs the engine's libraries
    environment: Mapping[str, str] = field(default_factory=dict)
    start_limit_s: float = 120  # loading and the self-test
    call_limit_s: float = 30  # at least; a slow self-test raises it


@dataclass(frozen=True)
class ActivePlan:
    """A launch as clients are told of it."""

    model: str
    device: str
    compute_type: str = ""
    reason: str = ""


# "refused" carries a NookvoxError that the engine raised on purpose; "broke" the text of any other exception.
Outcome = tuple[Literal["ok", "refused", "broke"], object]

# Each message is a pickle after its length. Both ends are ours, on a socket pair that has no address.
LENGTH = struct.Struct("<Q")
