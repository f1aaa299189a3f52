"""The one interface through which links and the control socket drive and follow the satellite."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from nookvox.core.health import Problem
from nookvox.satellite.playback.media.player import MediaPlayer
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.preferences import Preferences
from nookvox.satellite.turn.events import ConnectionChanged, LinkFailed, TurnId
from nookvox.satellite.turn.machine import Phase, Transition
from nookvox.satellite.turn.timers import Timers
from nookvox.satellite.wakeword.words import WakeWords

Subscriber = Callable[[Transition], None]


@dataclass(frozen=True)
class Status:
    """The satellite as it stands now."""

    phase: Phase
    turn: TurnId | None
    muted: bool
    integration: str | None  # of Home Assistant, if one would run the next turn
    has_key: bool  # whether a link holds an encryption key
    hearing_problem: str | None  # why no audio reaches a wake word detector
    playback_problem: str | None  # why the speaker or the music has failed
    problems: tuple[Problem, ...]  # all that is wrong on the path of a turn, those two included
    service_uris: dict[str, str]  # by kind: where each service outside this process was last reached
    last_failure: str | None  # the cause, if the latest turn failed


class Control(Protocol):
    """What can be asked of a satellite. A request that cannot be met raises RequestError."""

    @property
    def timers(self) -> Timers: ...

    @property
    def wake_words(self) -> WakeWords: ...

    @property
    def preferences(self) -> Preferences: ...

    @property
    def music(self) -> MediaPlayer: ...

    def status(self) -> Status: ...

    def trigger(self) -> None:
        """Start a turn, as the wake word does."""

    def stop_turn(self) -> None:
        """End the turn, the announcement or the ringing; or else the music."""

    def announce(self, reply: Reply, *, then_listen: bool = False) -> None:
        """Play this once no turn is under way, and then perhaps listen for an answer."""

    def set_muted(self, muted: bool) -> None:
        """Set the device's own mute switch. Unmuting also overrides the assistant's."""

    def set_muted_by_assistant(self, muted: bool) -> None:
        """Follow the assistant's mute switch. That never undoes the device's own."""

    def forget_key(self) -> None:
        """Forget Home Assistant and the links' encryption keys, so that the satellite can be added anew."""

    def forget_services(self) -> None:
        """Forget which services were found over zeroconf, so that they are chosen anew."""

    def report(self, event: ConnectionChanged | LinkFailed) -> None:
        """Tell the subscribers what has happened to a link."""

    async def flush(self) -> None:
        """Wait until every change so far would survive a restart."""

    def subscribe(self, subscriber: Subscriber) -> AbstractContextManager[None]:
        """Be told of each step of the state machine, while the context lasts."""

    def watch_changes(self, watcher: Callable[[None], None]) -> AbstractContextManager[None]:
        """Be told after each change of anything here but a problem, while the context lasts."""

    def watch_level(self, watcher: Callable[[float], None]) -> AbstractContextManager[None]:
        """Be told the microphone's peak level in decibels, every 80 ms unless muted, while the context lasts."""
