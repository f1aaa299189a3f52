"""What a supervisor needs in order to start a worker, and the messages that then pass between the two."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from nookvox.core.out_of_memory import MAKE_ROOM


class Engine(Protocol):
    """A synchronous class that runs in a worker, where it may crash or hang. Each role extends this Protocol.

    Its constructor takes one config. That, and every argument and result, must be picklable.
    """

    def self_test(self) -> None:
        """Do real work with a known answer. Raise EngineError if the answer is wrong."""
        ...


@dataclass(frozen=True)
class Launch:
    """Everything that it takes to start one worker."""

    label: str  # for people: "base on cuda:0 (float16)"
    engine: str  # "module:Class"; only the worker imports it
    config: object  # the argument of the class's constructor
    extra: str  # the extra that installs the engine's libraries
    environment: Mapping[str, str] = field(default_factory=dict)
    start_limit_s: float = 120  # for loading, and again for the self-test
    call_limit_s: float = 30  # at least; a slow self-test raises it
    is_background: bool = False  # it gets only the CPU time that nothing else wants
    memory_advice: str = MAKE_ROOM  # what to do if the engine runs out of memory


@dataclass(frozen=True)
class ActivePlan:
    """The model and device that a service is running, as it reports them to clients."""

    model: str
    device: str
    compute_type: str = ""
    reason: str = ""
    set_by: str = ""  # the setting that names the model, and so goes before a choice on the page


@dataclass(frozen=True)
class Candidate:
    """One of the plans that a supervisor may try."""

    label: str
    prepare: Callable[[], Launch]  # may block: it fetches the model, which happens only if this plan is tried
    plan: ActivePlan | None = None


# A worker's reply. "error" carries a NookvoxError that the engine raised on purpose, "out-of-memory" a library's words
# for that, and "unexpected" the text of any other exception.
Outcome = tuple[Literal["ok", "error", "out-of-memory", "unexpected", "interrupted"], object]

# Each message is a pickle after its length. Both ends are ours, on a socket pair that has no address.
LENGTH = struct.Struct("<Q")
INTERRUPT = LENGTH.pack(0)  # asks the worker to give up the present call, if there is one
