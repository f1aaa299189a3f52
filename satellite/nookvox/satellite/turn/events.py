"""What the state machine is told, and what it asks for."""

from dataclasses import dataclass
from enum import Enum


class Sound(Enum):
    WAKE = "wake"
    DONE = "done"
    ERROR = "error"
    TIMER = "timer"


@dataclass(frozen=True)
class Woke:
    word: str | None  # None for a button


@dataclass(frozen=True)
class SpeechBegan:
    pass


@dataclass(frozen=True)
class SpeechEnded:
    pass


@dataclass(frozen=True)
class Heard:
    text: str


@dataclass(frozen=True)
class Answered:
    text: str
    asks: bool = False  # it wants an answer in turn


@dataclass(frozen=True)
class ReplyBegan:
    """Also an announcement. The machine passes `reply` on without looking into it."""

    reply: object


@dataclass(frozen=True)
class Played:
    pass


@dataclass(frozen=True)
class TurnEnded:
    """Nothing was said, another satellite took the turn, or the link has no more to send."""


@dataclass(frozen=True)
class Stopped:
    """Somebody said "stop", or pressed a button."""


@dataclass(frozen=True)
class Failed:
    cause: str


@dataclass(frozen=True)
class MuteChanged:
    muted: bool


@dataclass(frozen=True)
class TimerRang:
    pass


@dataclass(frozen=True)
class Expired:
    """The latest Deadline has passed."""


Event = (
    Woke | SpeechBegan | SpeechEnded | Heard | Answered | ReplyBegan | Played | TurnEnded
    | Stopped | Failed | MuteChanged | TimerRang | Expired
)  # fmt: skip


@dataclass(frozen=True)
class StartTurn:
    word: str | None


@dataclass(frozen=True)
class EndAudio:
    pass


@dataclass(frozen=True)
class CancelTurn:
    pass


@dataclass(frozen=True)
class ResetLink:
    pass


@dataclass(frozen=True)
class PlaySound:
    sound: Sound


@dataclass(frozen=True)
class PlayReply:
    reply: object


@dataclass(frozen=True)
class StopSpeaker:
    pass


@dataclass(frozen=True)
class Duck:
    """Turn other programs' sound down, or back up."""

    down: bool


@dataclass(frozen=True)
class Deadline:
    """Replaces the one before. None clears it."""

    seconds: float | None


@dataclass(frozen=True)
class Report:
    cause: str


Effect = StartTurn | EndAudio | CancelTurn | ResetLink | PlaySound | PlayReply | StopSpeaker | Duck | Deadline | Report
