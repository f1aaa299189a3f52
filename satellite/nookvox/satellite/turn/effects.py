"""The effects that the satellite's state machine asks for, and that the runtime performs."""

from dataclasses import dataclass
from enum import Enum

from nookvox.satellite.turn.events import TurnId, Woke


class Sound(Enum):
    """The satellite's own sounds."""

    WAKE = "wake"
    DONE = "done"
    ERROR = "error"
    TIMER = "timer"


class Outcome(Enum):
    """How a turn ended."""

    DONE = "done"
    STOPPED = "stopped"  # by Stop, mute or the wake word
    FAILED = "failed"


@dataclass(frozen=True)
class StartTurn:
    """Record a command, and pass it to a link."""

    turn: TurnId
    woke: Woke
    over_ring: bool = False  # a timer was ringing, so "stop the timer" means that one
    is_follow_up: bool = False


@dataclass(frozen=True)
class EndAudio:
    """Tell the link that the command is complete."""


@dataclass(frozen=True)
class HandleCommand:
    """Let the assistant have the command, unless it is one that only the satellite can answer."""

    text: str
    language: str | None


@dataclass(frozen=True)
class EndTurn:
    """Stop all work on a turn. A command that has not been carried out yet never will be."""

    turn: TurnId
    outcome: Outcome
    cause: str | None = None  # of a failure


@dataclass(frozen=True)
class PlaySound:
    sound: Sound
    names: tuple[str, ...] = ()  # of the timers that it rings for


@dataclass(frozen=True)
class PlayReply:
    turn: TurnId
    reply: object


@dataclass(frozen=True)
class DiscardReply:
    """Let go of audio that will never be played."""

    reply: object
    warning: str | None = None


@dataclass(frozen=True)
class StopSpeaker:
    """Cut off whatever is playing."""


@dataclass(frozen=True)
class Duck:
    """Turn other programs' sound down, or back up."""

    down: bool


@dataclass(frozen=True)
class SetDeadline:
    """Post `Expired` after this time, in place of any earlier deadline. None clears it."""

    seconds: float | None


@dataclass(frozen=True)
class Ignore:
    """The event makes no sense in this state. Log it, and tell no subscriber."""


Effect = (
    StartTurn | EndAudio | HandleCommand | EndTurn | PlaySound | PlayReply | DiscardReply | StopSpeaker | Duck
    | SetDeadline | Ignore
)  # fmt: skip
