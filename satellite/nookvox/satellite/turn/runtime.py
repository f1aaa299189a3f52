"""Runs the state machine: posts events to it, and performs its effects.

The runtime knows an ordered list of links, and no protocol. It is also the satellite's `Control`.

The path of the audio: the microphone delivers 16 kHz samples, and the capture pipeline takes the speaker's sound
out of them. Between commands they go to the wake monitor. During one they go to the turn's recorder, which passes the
command on to the link. The link's reply goes to the player, and from there to the speaker's mixer, as music
does. The capture pipeline gets a copy of the mixer's output, to cancel.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import assert_never

from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import PeerError, RequestError
from nookvox.core.health import Part, Problem, one_for_each_part
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background, first_of
from nookvox.satellite.capture.echo.speaker_monitor import SpeakerMonitor
from nookvox.satellite.capture.level import LevelMeter
from nookvox.satellite.capture.microphone import Microphone
from nookvox.satellite.capture.pipeline import CapturePipeline
from nookvox.satellite.capture.quiet_room import QuietRoom
from nookvox.satellite.capture.signal_check import SignalCheck
from nookvox.satellite.capture.talker_gate import Voices
from nookvox.satellite.control.protocol import Control, Status, Subscriber
from nookvox.satellite.health.protocol import Watch
from nookvox.satellite.health.speaker_watch import SpeakerWatch
from nookvox.satellite.links.protocol import Link, Turn, Voice
from nookvox.satellite.playback.ducking import Ducker
from nookvox.satellite.playback.media.player import MediaPlayer, MediaState
from nookvox.satellite.playback.player import Player
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.playback.speaker import Speaker
from nookvox.satellite.playback.volume import Volume
from nookvox.satellite.preferences import Preferences
from nookvox.satellite.serial_queue import SerialQueue
from nookvox.satellite.state_store import StateStore
from nookvox.satellite.subscribers import Subscribers
from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.active_turn import ActiveTurn, TurnContext
from nookvox.satellite.turn.failures import cause_of
from nookvox.satellite.turn.machine import Phase, Policy, State, Transition, step
from nookvox.satellite.turn.timers import Timers
from nookvox.satellite.wakeword.monitor import Detectors, WakeMonitor
from nookvox.satellite.wakeword.nearest import clarity
from nookvox.satellite.wakeword.nearest.arbiter import Arbiter
from nookvox.satellite.wakeword.nearest.contest import Rank
from nookvox.satellite.wakeword.words import WakeWords

_log = logging.getLogger(__name__)

MICROPHONE_AWAY_S = 1


@dataclass(frozen=True)
class Parts:
    """Everything through which the runtime meets the outside."""

    microphone: Microphone
    speaker: Speaker
    detectors: Detectors
    wake_words: WakeWords
    links: Sequence[Link]  # the first that is ready gets the turn
    voice: Voice
    store: StateStore
    arbiter: Arbiter = field(default_factory=Arbiter)


class Runtime(Control):
    """One satellite, from its microphone to its speaker."""

    def __init__(self, settings: Settings, parts: Parts) -> None:
        ours = settings.satellite
        policy = Policy(ours.follow_up, ours.timer_ring_seconds, secrets.token_hex(4))
        self.state = State(muted=parts.store.current.muted, policy=policy)
        self.has_heard = asyncio.Event()  # the microphone has delivered its first audio
        self.watches: list[Watch] = []  # may be added to until it starts
        self._parts = parts
        self._store = parts.store
        self._background = Background()
        self._subscribers: Subscribers[Transition] = Subscribers()
        self._events: SerialQueue[on.Event] = SerialQueue(self._handle)
        self._timers = Timers(parts.store, self._post)
        self._level = LevelMeter()
        self._quiet = QuietRoom()
        self._signal = SignalCheck()
        self._capture = CapturePipeline(ours)
        has_monitor = "off" not in (ours.echo_cancellation, ours.echo_monitor)
        self._speaker_monitor = SpeakerMonitor(ours.echo_monitor, self._capture.reference) if has_monitor else None
        history = self._capture.history
        self._monitor = WakeMonitor(
            parts.detectors, history, settings.wake.refractory_seconds, self._post_if_nearest, self._background
        )
        parts.arbiter.can_answer = lambda: self.state.hears_wake_word
        parts.arbiter.standing = lambda: Rank(
            self.state.phase is Phase.RINGING, bool(self.status().integration or ours.handle_uri or ours.hass_token)
        )
        parts.arbiter.latest_audio = lambda: history.samples(history.end - clarity.NEEDED_SAMPLES, history.end)
        self._changes = parts.store.changes
        self._preferences = Preferences(ours, parts.store)
        self._has_done_sound = ours.chime
        self._volume = volume = Volume(ours, parts.store, parts.speaker)
        self._player = Player(ours, parts.speaker, volume, parts.voice, self._post, self._background)
        self._music = MediaPlayer(parts.speaker, volume, self._changes, self._post, self._background)
        self._ducker = Ducker(ours.duck_volume, parts.store)
        self._context = TurnContext(
            self._post, parts.microphone, history, self._timers, parts.voice, self._preferences, self._background,
            asyncio.Lock(),
        )  # fmt: skip
        surroundings = None if ours.snd_command else self._speaker_surroundings
        self.watches.append(SpeakerWatch(lambda: self._player.problem, self.try_speaker, surroundings))
        self._last_failure: str | None = None
        self._turn: ActiveTurn | None = None
        self._voices: Voices | None = None  # of the turn before
        self._deadline: asyncio.TimerHandle | None = None
        self._heard_at = 0.0
        self._subscriptions = ExitStack()
        self._stopped = False

    async def start(self) -> None:
        if self.state.muted:
            _log.warning("Still muted. Unmute it in Home Assistant, or with `nookvox ctl unmute`.")
        self._subscriptions.enter_context(self._changes.subscribe(lambda _: self._volume.update()))
        self._subscriptions.enter_context(self._changes.subscribe(self._end_batching))
        self._post(on.Started())
        for link in self._parts.links:
            await link.start(self)
        self._background.start(self._parts.speaker.run(self._capture.reference))
        self._background.start(self._parts.microphone.run(self._hear))
        self._background.start(self._timers.run())
        self._background.start(self._ducker.run())
        if self._speaker_monitor:
            self._background.start(self._speaker_monitor.run())
        for watch in self.watches:
            self._background.start(watch.run(self))

    async def stop(self) -> None:
        self._stopped = True
        await self._background.stop()
        for link in self._parts.links:
            await link.stop()
        self._subscriptions.close()
        await self._ducker.restore()
        self._store.update()  # the disk may have room again
        await self._store.flush()

    # The control interface.

    @property
    def timers(self) -> Timers:
        return self._timers

    @property
    def wake_words(self) -> WakeWords:
        return self._parts.wake_words

    @property
    def preferences(self) -> Preferences:
        return self._preferences

    @property
    def music(self) -> MediaPlayer:
        return self._music

    def status(self) -> Status:
        state, link = self.state, self._ready_link()
        integration, has_key = link.integration if link else None, any(each.has_key for each in self._parts.links)
        microphone, music = self._parts.microphone.problem, self._music.problem
        wake = None if state.muted else self._monitor.problem  # nothing would renew it
        own = {Part.MICROPHONE: microphone, Part.WAKE_WORD: wake, Part.MUSIC: music}
        problems = one_for_each_part(
            [
                *(Problem(part, cause, is_warning=part is Part.MUSIC) for part, cause in own.items() if cause),
                None if state.muted else self._signal.problem,
                *(watch.problem(integration is not None) for watch in self.watches),
            ]
        )
        uris = {kind: uri for watch in self.watches for kind, uri in watch.service_uris().items()}
        return Status(
            state.phase, state.turn, state.muted, integration, has_key, microphone or wake,
            self._player.problem or music, problems, uris, self._last_failure,
        )  # fmt: skip

    def trigger(self) -> None:
        if self.state.muted:
            raise RequestError("the satellite is muted. Run `nookvox ctl unmute` first.")
        self._post(on.Woke())

    def stop_turn(self) -> None:
        if self.state.phase is Phase.IDLE:
            self._music.stop()
        self._post(on.Stopped())

    def announce(self, reply: Reply, *, then_listen: bool = False) -> None:
        self._post(on.Announced(reply, then_listen))

    def set_muted(self, muted: bool) -> None:
        self._store.update(muted_here=muted)
        self.set_muted_by_assistant(muted and self._store.current.muted_by_home_assistant)

    def set_muted_by_assistant(self, muted: bool) -> None:
        self._store.update(muted_by_home_assistant=muted)
        if self._store.current.muted != self.state.muted:
            self._post(on.MuteChanged(self._store.current.muted))

    def forget_key(self) -> None:
        for link in self._parts.links:
            link.forget_key()
        self._store.update(dialled_address=None)

    def forget_services(self) -> None:
        self._store.update(services={})

    def report(self, event: on.ConnectionChanged | on.LinkFailed) -> None:
        self._post(event)

    async def flush(self) -> None:
        await self._store.flush()

    def subscribe(self, subscriber: Subscriber) -> AbstractContextManager[None]:
        return self._subscribers.subscribe(subscriber)

    def watch_changes(self, watcher: Callable[[None], None]) -> AbstractContextManager[None]:
        return self._changes.subscribe(watcher)

    def watch_level(self, watcher: Callable[[float], None]) -> AbstractContextManager[None]:
        return self._level.watchers.subscribe(watcher)

    # For the reports, the watches and the doctor.

    def silence_s(self) -> float:
        """How long the person has been silent, while a command is recorded."""
        return self._turn.silence_s if self._turn else 0

    async def run_aside(self, turn: Turn) -> None:
        """Run a turn outside the state machine, so that nothing is played and no hook runs. A real turn ends it."""
        busy = RequestError("the satellite is in a turn. Try again when that is over.")
        if self.state.phase is not Phase.IDLE:
            raise busy
        is_needed = asyncio.Event()

        def give_way(step: Transition) -> None:
            if step.after.phase is not Phase.IDLE:
                turn.close(do.Outcome.STOPPED)
                is_needed.set()

        async def until_needed() -> None:
            await is_needed.wait()

        with self.subscribe(give_way):
            async with self._context.link_lock:
                if not is_needed.is_set():
                    await first_of(self._link().run_turn(turn), until_needed())
        if is_needed.is_set():
            raise busy

    async def try_speaker(self) -> None:
        await self._player.try_speaker()

    def _speaker_surroundings(self) -> object:
        has_lost_microphone = self.has_heard.is_set() and self._parts.microphone.problem is not None
        return has_lost_microphone, self._speaker_monitor and self._speaker_monitor.servers_lost

    # Events in, effects out.

    def _post(self, event: on.Event) -> None:
        if not self._stopped:
            self._events.put(event)

    def _post_if_nearest(self, event: on.Woke | on.Stopped) -> None:
        if isinstance(event, on.Stopped):
            self.stop_turn()
            return
        if event.word is None:
            self._post(event)
            return
        history = self._capture.history
        end = history.end if event.position is None else event.position
        audio = history.samples(end - clarity.NEEDED_SAMPLES, end)
        self._parts.arbiter.decide(event.word, audio, lambda: self._post(event))

    def _handle(self, event: on.Event) -> None:
        before = self.state
        self.state, effects = step(before, event)
        self._volume.follow(self.state.phase)
        if do.Ignore() in effects:
            _log.debug("Ignored %s while %s", type(event).__name__, before.phase.value)
        else:
            self._subscribers.tell(Transition(before, event, self.state, effects))
        if not self.state.hears_wake_word:
            self._monitor.pause()
        elif (before.phase, before.turn) != (self.state.phase, self.state.turn):
            self._monitor.pause_stop_word()
        for effect in effects:
            try:
                self._perform(effect)
            except Exception as error:
                self._fail_turn(error)
        self._changes.tell(None)

    def _hear(self, samples: Samples) -> None:
        self.has_heard.set()
        before, self._heard_at = self._heard_at, asyncio.get_running_loop().time()
        if self._heard_at - before > MICROPHONE_AWAY_S:
            self._capture.reference.microphone_was_away()
        self._quiet.hear(samples)
        self._signal.hear(samples)
        self._parts.microphone.batch_reads(self._quiet.is_quiet and self._only_waits())
        try:
            for frame in self._capture.process(samples):
                if not self.state.muted:
                    self._level.hear(frame.room)
                if self.state.hears_wake_word:
                    self._monitor.hear(frame, self.state.phase, self._music.state is MediaState.PLAYING)
                elif self._turn and self.state.phase is Phase.LISTENING:
                    self._turn.hear(frame)
        except Exception as error:
            if self.state.turn is None:
                raise  # the microphone reports it, and starts again
            self._fail_turn(error)

    def _only_waits(self) -> bool:
        """Whether nothing but the wake word needs the microphone. Unmuting must not release what was heard before."""
        is_playing = self._music.state is MediaState.PLAYING or self._capture.reference.may_echo
        return self.state.phase is Phase.IDLE and not (is_playing or self.state.muted or self._level.watchers)

    def _end_batching(self, _: None) -> None:
        """Catch up with the microphone before a turn or a sound begins, as both take its latest sample for now."""
        self._quiet.restart()
        self._parts.microphone.batch_reads(False)

    def _perform(self, effect: do.Effect) -> None:
        match effect:
            case do.StartTurn():
                voices = self._voices if effect.is_follow_up else None
                self._turn = ActiveTurn(effect, self._link(), self._context, voices)
            case do.EndAudio():
                if self._turn:
                    self._turn.end_audio()
            case do.HandleCommand(text, language):
                if self._turn:
                    self._turn.handle(text, language)
            case do.EndTurn(outcome=outcome, cause=cause):
                turn, self._turn, self._last_failure = self._turn, None, cause
                self._voices = turn.voices if turn else None
                if turn:
                    turn.close(outcome)
            case do.PlaySound(do.Sound.TIMER, names):
                self._player.ring(names)
            case do.PlaySound(sound):
                wanted = {do.Sound.WAKE: self._preferences.wake_sound, do.Sound.DONE: self._has_done_sound}
                if wanted.get(sound, True):
                    self._player.play_sound(sound)
            case do.PlayReply(turn_id, reply):
                assert isinstance(reply, Reply)
                self._player.play_reply(turn_id, reply)
            case do.DiscardReply(reply, warning):
                assert isinstance(reply, Reply)
                reply.close()
                if warning:
                    _log.warning("%s", warning)
            case do.StopSpeaker():
                self._player.stop()
            case do.Duck(down):
                self._ducker.set(down)
            case do.SetDeadline(seconds):
                if self._deadline:
                    self._deadline.cancel()
                if seconds is not None:
                    self._deadline = asyncio.get_running_loop().call_later(seconds, self._post, on.Expired())
            case do.Ignore():
                pass
            case _:
                assert_never(effect)

    def _fail_turn(self, error: Exception) -> None:
        cause = cause_of(error)
        if self.state.turn:
            self._post(on.Failed(self.state.turn, cause))

    def _link(self) -> Link:
        if (link := self._ready_link()) is None:
            raise PeerError("no assistant is connected.")
        return link

    def _ready_link(self) -> Link | None:
        return next((link for link in self._parts.links if link.is_ready), None)
