"""The events that the satellite's state machine is told of. Subscribers see the same events."""

from dataclasses import dataclass, field
from enum import Enum

TurnId = str


@dataclass(frozen=True)
class Woke:
    """The wake word was heard, or a button or program asked the satellite to listen."""

    word: str | None = None  # None for a button
    score: float | None = None  # from 0 to 1, if the detector gives it
    level_db: float | None = None  # of the word at the microphone, against full scale
    position: int | None = None  # of the detection, in samples of the microphone's stream, if the detector gives it


@dataclass(frozen=True)
class Announced:
    """A link has something to say that nobody asked for."""

    reply: object  # its audio, which the machine passes on without looking into it
    then_listen: bool = False


@dataclass(frozen=True)
class Stopped:
    """Somebody said "stop", or pressed a button."""


@dataclass(frozen=True)
class MuteChanged:
    muted: bool


@dataclass(frozen=True)
class Expired:
    """The deadline of the present phase has passed."""


class TimerChange(Enum):
    STARTED = "started"
    UPDATED = "updated"  # paused, resumed, or given more or less time
    CANCELLED = "cancelled"
    FINISHED = "finished"


@dataclass(frozen=True)
class TimerChanged:
    """A timer was started, changed or cancelled, or has run out."""

    change: TimerChange
    id: str
    total_seconds: int | None = None  # still to run
    is_active: bool | None = None  # False while it is paused
    name: str | None = None
    # The length as it was asked for.
    start_hours: int | None = None
    start_minutes: int | None = None
    start_seconds: int | None = None


@dataclass(frozen=True)
class Started:
    """The satellite has started."""


@dataclass(frozen=True)
class ConnectionChanged:
    """Home Assistant has connected or disconnected."""

    connected: bool


@dataclass(frozen=True)
class LinkFailed:
    """A link reports an error that belongs to no turn."""

    cause: str


@dataclass(frozen=True)
class TurnEvent:
    """An event of one turn. The machine ignores it once that turn is over."""

    turn: TurnId


@dataclass(frozen=True)
class SpeechBegan(TurnEvent):
    """The person has begun to say the command."""


@dataclass(frozen=True)
class SpeechEnded(TurnEvent):
    """The person has finished the command."""


@dataclass(frozen=True)
class TranscriptReceived(TurnEvent):
    text: str
    language: str | None = None


@dataclass(frozen=True)
class Answered(TurnEvent):
    """The text of the reply is known."""

    text: str
    asks: bool = False  # it is a question, and expects an answer


@dataclass(frozen=True)
class ReplyBegan(TurnEvent):
    """The first audio of the reply has arrived."""

    reply: object  # the machine passes it on without looking into it


@dataclass(frozen=True)
class ReplyArrived(TurnEvent):
    """All audio of the reply or announcement has arrived."""


@dataclass(frozen=True)
class Played(TurnEvent):
    """The reply or announcement has been played to its end."""


@dataclass(frozen=True)
class Finished(TurnEvent):
    """No more is coming: nobody spoke, another satellite took the turn, or the link has sent all that it has."""


@dataclass(frozen=True)
class Failed(TurnEvent):
    cause: str
    error: Exception | None = field(default=None, compare=False)


Event = (
    Woke | Announced | Stopped | MuteChanged | Expired | TimerChanged | Started | ConnectionChanged | LinkFailed
    | TurnEvent
)  # fmt: skip
