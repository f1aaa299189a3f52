"""Runs the state machine: turns what happens into events, and its effects into actions."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import assert_never

from nookvox.core.audio import NO_SAMPLES, PcmFormat, Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.settings import SatelliteSettings
from nookvox.core.tasks import Background
from nookvox.satellite import events as on
from nookvox.satellite import sounds
from nookvox.satellite.command import Command
from nookvox.satellite.events import Effect, Event, Sound
from nookvox.satellite.hass_link import HassLink
from nookvox.satellite.link import Link, Waker
from nookvox.satellite.machine import State, step
from nookvox.satellite.memory import Memory
from nookvox.satellite.microphone import Microphone
from nookvox.satellite.speaker import Speaker
from nookvox.satellite.streams import Reply
from nookvox.satellite.wake_watch import WakeWatch

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Edges:
    microphone: Microphone
    speaker: Speaker
    waker: Waker
    hass: HassLink
    direct: Link


class Runtime:
    def __init__(self, settings: SatelliteSettings, memory: Memory, edges: Edges) -> None:
        self.state = State(muted=memory.now.muted)
        self.observers: list[Callable[[Event, State], None]] = [_narrate]
        self.has_heard = asyncio.Event()
        self._settings = settings
        self._memory = memory
        self._edges = edges
        self._events: deque[Event] = deque()
        self._background = Background()
        self._wake_watch = WakeWatch(edges.waker, self._woke)
        self._watching: asyncio.Task[None] | None = None
        self._said_since_wake = NO_SAMPLES
        self._command: Command | None = None
        self._turn: asyncio.Task[None] | None = None
        self._playing: set[asyncio.Task[None]] = set()
        self._deadline: asyncio.TimerHandle | None = None
        self._stopped = False

    @property
    def problem(self) -> str | None:
        return self._edges.microphone.problem or self._wake_watch.problem

    def start(self) -> None:
        if self.state.muted:
            _log.warning("Still muted. Unmute it in Home Assistant, or start once with --forget.")
        self._follow_state()
        self._background.start(self._edges.speaker.start())
        self._background.start(self._edges.microphone.run(self._hear))

    async def stop(self) -> None:
        self._stopped = True
        await self._background.stop()
        await self._edges.speaker.stop()

    def post(self, event: Event) -> None:
        """An event that is posted by another's effects waits until those are done."""
        if self._stopped:
            return
        self._events.append(event)
        if len(self._events) > 1:
            return
        try:
            while self._events:
                self.state, effects = step(self.state, self._events[0])
                for observer in self.observers:
                    observer(self._events[0], self.state)
                for effect in effects:
                    self._perform(effect)
                self._follow_state()
                self._events.popleft()
        finally:
            self._events.clear()

    def _hear(self, samples: Samples) -> None:
        self.has_heard.set()
        if self.state.hears_wake_word:
            self._wake_watch.hear(samples)
        elif self._command and (event := self._command.hear(samples)):
            self.post(event)

    def _woke(self, word: str, said_since: Samples) -> None:
        self._said_since_wake = said_since
        self.post(on.Woke(word))
        self._said_since_wake = NO_SAMPLES

    def _follow_state(self) -> None:
        if self.state.muted != self._memory.now.muted:
            _log.info("Muted" if self.state.muted else "Unmuted")
            self._memory.update(muted=self.state.muted)
        if self.state.hears_wake_word and not self._watching:
            self._watching = self._background.start(self._wake_watch.run())
        elif self._watching and not self.state.hears_wake_word:
            self._watching.cancel()
            self._watching = None

    def _perform(self, effect: Effect) -> None:
        match effect:
            case on.StartTurn(word):
                self._command = Command(self._settings.end_silence_seconds)
                self._command.hear(self._said_since_wake)
                self._turn = self._background.start(self._run_turn(word, self._command))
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
                if sound is not Sound.WAKE or self._settings.chime:
                    self._play(self._background.start(self._play_sound(sound)))
            case on.PlayReply(reply):
                assert isinstance(reply, Reply)
                self._play(self._background.start(self._play_reply(reply))).add_done_callback(lambda _: reply.done())
            case on.StopSpeaker():
                for task in self._playing:
                    task.cancel()
            case on.Deadline(seconds):
                if self._deadline:
                    self._deadline.cancel()
                if seconds is not None:
                    self._deadline = asyncio.get_running_loop().call_later(seconds, self.post, on.Expired())
            case on.Report(cause):
                _log.warning("The turn failed: %s", cause)
            case _:
                assert_never(effect)

    async def _run_turn(self, word: str, command: Command) -> None:
        def post(event: Event) -> None:
            if command is self._command:
                self.post(event)

        link = self._edges.hass if self._edges.hass.is_connected else self._edges.direct
        try:
            await link.run_turn(word, command.audio, post)
        except NookvoxError as error:
            post(on.Failed(str(error)))
        else:
            post(on.TurnEnded())

    def _play(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        self._playing.add(task)
        task.add_done_callback(self._playing.discard)
        return task

    async def _play_reply(self, reply: Reply) -> None:
        try:
            await self._edges.speaker.play(reply.chunks())
        except NookvoxError as error:
            self.post(on.Failed(str(error)))
        else:
            self.post(on.Played())

    async def _play_sound(self, sound: Sound) -> None:
        async def chunks() -> AsyncIterator[tuple[PcmFormat, bytes]]:
            chunk = sounds.render(sound)
            yield chunk
            while sound is Sound.TIMER:
                await asyncio.sleep(0.9 * len(chunk[1]) / chunk[0].bytes_per_second)
                yield chunk

        try:
            await self._edges.speaker.play(chunks())
        except NookvoxError as error:
            _log.warning("Cannot play the %s sound: %s", sound.value, error)


def _narrate(event: Event, state: State) -> None:
    match event:
        case on.Woke(word):
            _log.info("Woke to %s", word)
        case on.Heard(text):
            _log.info("Heard: %r", text)
        case on.Answered(text):
            _log.info("Answer: %r", text)
        case on.TimerRang():
            _log.info("A timer has ended")
    _log.debug("%s: now %s", type(event).__name__, state.phase.value)
