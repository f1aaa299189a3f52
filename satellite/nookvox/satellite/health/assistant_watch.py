"""Follows whether Home Assistant's voice assistant would take a command.

Home Assistant says that only in answer to a run of its pipeline. Each run pushes an older one out of its debug list,
and a successful one shows the satellite as listening, which automations react to. So an empty run is made only for a
reason: a turn has found the assistant broken, the doctor asks, or the assistants' settings have changed. Only a
satellite that has a token learns of such a change.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import NoReturn

from nookvox.core.audio.pcm import NO_SAMPLES, Samples
from nookvox.core.backoff import Backoff
from nookvox.core.errors import NookvoxError
from nookvox.core.health import Part, Problem
from nookvox.core.tasks import forever
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.control.protocol import Control, Status
from nookvox.satellite.health.protocol import Watch
from nookvox.satellite.health.service_watch import ServiceWatch
from nookvox.satellite.links.protocol import AssistantError, Turn, TurnRunner
from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Transition

_log = logging.getLogger(__name__)

REFUSAL_S = 1.5  # a broken assistant has refused a run by then
RECHECK_S, LONGEST_RECHECK_S = 5, 300
QUICK_RECHECKS, QUICK_NOTICED_RECHECKS = 120, 12  # before they become rare
WIZARD_S = 180  # Home Assistant's wizard begins with an announcement, and takes the next run for the wake word
STREAM_FAILED = "stt-stream-failed"
# The errors that come before any speech is needed. Of the others, only a spoken command could tell that they are over.
SET_UP_ERRORS = {
    "validation-error", "stt-provider-missing", "stt-provider-unsupported-metadata", "intent-not-supported",
    "intent-agent-not-found", "tts-not-supported",
}  # fmt: skip


class AssistantWatch(Watch):
    """Keeps the assistant's last refusal, and tries it again until that is over."""

    def __init__(self, run_turn: TurnRunner, services: Sequence[ServiceWatch]) -> None:
        self._run_turn = run_turn
        self._asr = [watch for watch in services if watch.kind == "asr"]
        self._refusal: AssistantError | None = None
        self._word: str | None = None  # of the latest turn; the second wake word has an assistant of its own
        self._refused_word: str | None = None
        self._changes = self._checked_changes = 0  # of the assistants' settings
        self._look_now = asyncio.Event()
        self._rechecks = 0
        self._quiet_until = 0.0
        self._slow_rechecks = Backoff(RECHECK_S, LONGEST_RECHECK_S)
        self._warning = WarnOnce(_log)

    def problem(self, has_home_assistant: bool) -> Problem | None:
        if not (self._refusal and has_home_assistant) or self._is_explained:
            return None
        return Problem(self._refusal.part, str(self._refusal))

    def settings_changed(self) -> None:
        self._changes += 1
        self._look_now.set()

    async def check(self, status: Status) -> bool:
        """Make an empty run now, and note the answer. Return False if the satellite is busy or the link fails."""
        if not status.integration or any(problem.part == Part.LINK for problem in status.problems):
            return False
        turn, changes = Turn("check", self._refused_word, _no_audio(), lambda _: None), self._changes
        try:
            async with asyncio.timeout(REFUSAL_S):
                await self._run_turn(turn)
        except AssistantError as error:
            self._note(error)
        except TimeoutError:
            self._note(None)
        except NookvoxError as error:
            _log.debug("Cannot check the assistant now: %s", error)
            return False
        self._checked_changes = changes
        return True

    async def run(self, control: Control) -> None:
        with control.subscribe(self._follower(control)):
            await self._check_when_due(control)

    @property
    def _is_explained(self) -> bool:
        """Whether Home Assistant has only met the fault of a service that is being watched."""
        is_stream = self._refusal is not None and self._refusal.hass_code == STREAM_FAILED
        return is_stream and any(watch.is_down for watch in self._asr)

    async def _check_when_due(self, control: Control) -> NoReturn:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._wait_s()):
                    await self._look_now.wait()
            self._look_now.clear()
            if self._is_explained:
                self._note(None)
            may_run = not control.status().muted and time.monotonic() > self._quiet_until
            is_due = self._refusal or self._changes != self._checked_changes
            if may_run and is_due and await self.check(control.status()) and self._refusal:
                self._rechecks += 1

    def _wait_s(self) -> float:
        """A run that reaches the speech-to-text service shows as listening, so those become rare sooner."""
        is_noticed = self._refusal is not None and self._refusal.hass_code == STREAM_FAILED
        is_rare = self._rechecks > (QUICK_NOTICED_RECHECKS if is_noticed else QUICK_RECHECKS)
        return self._slow_rechecks.next_s() if is_rare else RECHECK_S

    def _follower(self, control: Control) -> Callable[[Transition], None]:
        def follow(step: Transition) -> None:
            for effect in step.effects:
                if isinstance(effect, do.StartTurn):
                    word = effect.woke.word
                    self._word = None if [word] == control.wake_words.active[:1] else word
            match step.event:
                case on.Failed(error=AssistantError() as error) if error.hass_code in (*SET_UP_ERRORS, STREAM_FAILED):
                    self._refused_word = self._word
                    self._note(error, is_logged=True)
                case on.Announced():
                    self._quiet_until = time.monotonic() + WIZARD_S
                case on.Answered() if self._word == self._refused_word:
                    self._note(None)

        return follow

    def _note(self, refusal: AssistantError | None, *, is_logged: bool = False) -> None:
        self._refusal = refusal
        if refusal is None:
            self._refused_word, self._rechecks = None, 0
            self._slow_rechecks.reset()
            self._warning.resolve("Home Assistant's voice assistant works again.")
        elif not is_logged:
            self._warning.warn(refusal)


async def _no_audio() -> AsyncIterator[Samples]:
    yield NO_SAMPLES
    await forever()
