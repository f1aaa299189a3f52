"""Runs the state machine: turns what happens into events, and its effects into actions."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, assert_never

from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.core.tasks import Background
from nookvox.satellite.capture.command import Command, Waking
from nookvox.satellite.capture.microphone import Microphone
from nookvox.satellite.capture.pipeline import Hearing
from nookvox.satellite.control.notices import Notice, notices
from nookvox.satellite.feed import Reply
from nookvox.satellite.links.protocol import Link
from nookvox.satellite.links.wyoming.link import HassLink
from nookvox.satellite.playback.ducking import Ducker
from nookvox.satellite.playback.player import Player
from nookvox.satellite.playback.speaker import Speaker
from nookvox.satellite.state_store import Memory
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.events import Effect, Event
from nookvox.satellite.turn.machine import Phase, Policy, State, step
from nookvox.satellite.turn.timers import Timers
from nookvox.satellite.wakeword.monitor import Detectors, Ears

_log = logging.getLogger(__name__)

PATIENT_S = 2.4  # longer than the speech-to-text service waits after an unfinished sentence


@dataclass(frozen=True)
class Edges:
    microphone: Microphone
    speaker: Speaker
    detectors: Detectors
    hass: HassLink
    direct: Link
    timers: Timers


class Runtime:
    def __init__(self, settings: SatelliteSettings, memory: Memory, edges: Edges) -> None:
        # With the wake word in Home Assistant a run always stands, and asking for another would leave it deaf.
        follow_up = settings.follow_up and settings.wake_on != "home-assistant"
        self.state = State(muted=memory.now.muted, policy=Policy(follow_up, settings.timer_ring_seconds))
        self.observers: list[Callable[[Event, State], None]] = [_narrate]
        self.listeners: list[Callable[[Notice], None]] = []
        self.taps: list[Callable[[Samples], None]] = []  # get the room's sound, unless muted
        self.has_heard = asyncio.Event()
        self.background = Background()
        self._settings = settings
        self._memory = memory
        self._edges = edges
        self._events: deque[Event] = deque()
        self._hearing = Hearing(settings)
        self._ears = Ears(edges.detectors, self._woke, lambda: self.post(on.Stopped()), self.background)
        self._player = Player(settings, edges.speaker, self._hearing, self._amplitude, self.background)
        self._ducker = Ducker(settings.duck_volume, memory)
        self._waking: Waking | None = None
        self._command: Command | None = None
        self._turn: asyncio.Task[None] | None = None
        self._deadline: asyncio.TimerHandle | None = None
        self._stopped = False

    @property
    def problem(self) -> str | None:
        return self._edges.microphone.problem or self._ears.problem

    def status(self) -> dict[str, Any]:
        return {
            "phase": self.state.phase.value,
            "muted": self.state.muted,
            "volume": self._memory.now.volume_percent,
            "home_assistant": self._edges.hass.is_connected,
            "timers": sorted(max(0, round(left)) for left in self._edges.timers.left_s().values()),
            "problem": self.problem,
        }

    def start(self) -> None:
        if self.state.muted:
            _log.warning("Still muted. Unmute it in Home Assistant, or with `nookvox ctl unmute`.")
        edges = self._edges
        for work in (edges.speaker.start(), edges.microphone.run(self._hear), edges.timers.run(), self._ducker.run()):
            self.background.start(work)
        self.tell(Notice("run-satellite"))

    async def stop(self) -> None:
        self._stopped = True
        await self.background.stop()
        await self._edges.speaker.stop()
        await self._ducker.restore()

    def remember_mute(self, **switches: bool) -> None:
        """Either switch mutes, so Home Assistant's return does not undo a mute button."""
        self._memory.update(**switches)
        if self._memory.now.muted != self.state.muted:
            self.post(on.MuteChanged(self._memory.now.muted))

    def set_volume(self, percent: int) -> None:
        self._memory.update(volume_percent=percent)

    def tell(self, notice: Notice) -> None:
        for listener in self.listeners:
            listener(notice)

    def post(self, event: Event) -> None:
        """An event that is posted by another's effects waits until those are done."""
        if self._stopped:
            return
        self._events.append(event)
        if len(self._events) > 1:
            return
        try:
            while self._events:
                self._handle(self._events[0])
                self._events.popleft()
        finally:
            self._events.clear()

    def _handle(self, event: Event) -> None:
        before = self.state
        self.state, effects = step(before, event)
        for observer in self.observers:
            observer(event, self.state)
        if not self.state.hears_wake_word:
            self._ears.rest()
        for notice in notices(before, event, self.state, effects):
            self.tell(notice)
        for effect in effects:
            self._perform(effect)

    def _amplitude(self) -> float:
        return (self._memory.now.volume_percent / 100) ** 2  # so that equal steps sound about equal

    def _hear(self, samples: Samples) -> None:
        self.has_heard.set()
        for heard in self._hearing.process(samples):
            for tap in () if self.state.muted else self.taps:
                tap(heard.room)
            if self.state.hears_wake_word:
                self._ears.hear(heard, self.state.phase)
            elif self._command and self.state.phase is Phase.LISTENING:
                for event in self._command.hear(heard.room):
                    self.post(event)

    def _woke(self, word: str, waking: Waking) -> None:
        self._waking = replace(waking, over_echo=self._hearing.is_cancelling)
        self.post(on.Woke(word))
        self._waking = None

    def _perform(self, effect: Effect) -> None:
        match effect:
            case on.StartTurn(word):
                self._hearing.stop_cancelling()
                link = self._edges.hass if self._edges.hass.is_connected else self._edges.direct
                self._command = Command(partial(self._end_silence_s, link), self._waking)
                self._turn = self.background.start(self._run_turn(link, word, self._command))
            case on.EndAudio():
                if self._command:
                    self._command.audio.end()
            case on.CancelTurn():
                if self._turn:
                    self._turn.cancel()
                self._turn = self._command = None
            case on.ResetLink():
                self._edges.hass.reset()
            case on.PlaySound(sound):
                self._player.play_sound(sound)
            case on.PlayReply(reply):
                assert isinstance(reply, Reply)
                reply.when_complete(lambda: self.tell(Notice("audio-stop")))
                self._player.play_reply(reply, self.post)
            case on.StopSpeaker():
                self._player.stop()
            case on.Duck(down):
                self._ducker.set(down)
            case on.Deadline(seconds):
                if self._deadline:
                    self._deadline.cancel()
                if seconds is not None:
                    self._deadline = asyncio.get_running_loop().call_later(seconds, self.post, on.Expired())
            case on.Report(cause):
                _log.warning("The turn failed: %s", cause)
            case _:
                assert_never(effect)

    def _end_silence_s(self, link: Link) -> float:
        return max(self._settings.end_silence_seconds, PATIENT_S if link.ends_speech else 0)

    async def _run_turn(self, link: Link, word: str | None, command: Command) -> None:
        def post(event: Event) -> None:
            if command is self._command:
                self.post(event)

        try:
            await link.run_turn(word, command.audio, post)
        except NookvoxError as error:
            post(on.Failed(str(error)))
        else:
            post(on.TurnEnded())


def _narrate(event: Event, state: State) -> None:
    match event:
        case on.Woke(word):
            _log.info("Woke to %s", word or "a trigger")
        case on.Heard(text):
            _log.info("Heard: %r", text)
        case on.Answered(text):
            _log.info("Answer: %r", text)
        case on.TimerRang():
            _log.info("A timer has ended")
        case on.MuteChanged(muted):
            _log.info("Muted" if muted else "Unmuted")
    _log.debug("%s: now %s", type(event).__name__, state.phase.value)
