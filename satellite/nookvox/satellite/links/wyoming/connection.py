"""One connection from Home Assistant: turns Wyoming events into the session's inputs, and performs its actions."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import assert_never

from wyoming.event import Event
from wyoming.pipeline import PipelineStage, RunPipeline
from wyoming.snd import Played
from wyoming.wake import Detection as WyomingDetection

from nookvox.core.audio.pcm import SPEECH_FORMAT, Samples
from nookvox.core.errors import PeerError
from nookvox.core.tasks import Background
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.client import send_audio
from nookvox.core.wyoming.wire import Connection
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.links.protocol import AssistantError, Contact, Turn
from nookvox.satellite.links.wyoming import session
from nookvox.satellite.links.wyoming.replies import MAX_OPEN_STREAMS, ReplySorter, is_end_of_announcement
from nookvox.satellite.links.wyoming.session import Action, Input
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.serial_queue import SerialQueue
from nookvox.satellite.turn.effects import Outcome
from nookvox.satellite.turn.events import LinkFailed, TimerChange, TimerChanged
from nookvox.satellite.turn.phrases import asks_a_question
from nookvox.satellite.wakeword.detector import Detection

_log = logging.getLogger(__name__)

TIMERS_S = {Input.PROBE_DUE: 2.0, Input.CANCEL_LATE: 0.5, Input.CANCEL_OVERDUE: 5.0, Input.STALE_REPLY_OVERDUE: 30.0}
CANCEL = RunPipeline(PipelineStage.TTS, PipelineStage.TTS)
PROBE_WORD = "nookvox probe"

INPUTS = {
    "detect": Input.WAKE_STAGE_BEGAN,
    "detection": Input.WAKE_WORD_HEARD,
    "transcribe": Input.SPEECH_STAGE_BEGAN,
    "voice-stopped": Input.SPEECH_ENDED,
    "transcript": Input.TRANSCRIPT,
    "synthesize": Input.REPLY_TEXT,
    "audio-start": Input.AUDIO_BEGAN,
    "pause-satellite": Input.PAUSED,
    "run-satellite": Input.RESUMED,
}
ERROR_INPUTS = {
    "validation-error": Input.INVALID_RUN,
    "stt-no-text-recognized": Input.QUIET_ERROR,
    "duplicate_wake_up_detected": Input.QUIET_ERROR,
}
TIMER_CHANGES = {f"timer-{change.value}": change for change in TimerChange}
NO_EVENT = Event("")


@dataclass
class _Request:
    """What the satellite has asked of Home Assistant: a turn, or else a wait for the wake word."""

    audio: AsyncIterable[Samples]
    turn: Turn | None = None
    reply: Reply | None = None
    done: asyncio.Event = field(default_factory=asyncio.Event)
    detection: Detection | None = None
    failure: PeerError | None = None


class HassConnection:
    """Runs turns, and waits for the wake word, on one connection."""

    def __init__(self, connection: Connection, control: Control) -> None:
        self.state = session.State()
        # Home Assistant reports the start of speech only where the speech-to-text service leaves its end to others.
        self.detects_voice = False
        self._connection = connection
        self._control = control
        self._background = Background()
        self._request: _Request | None = None
        self._inputs: SerialQueue[tuple[Input, Event]] = SerialQueue(lambda item: self._handle(*item))
        self._upload: asyncio.Task[None] | None = None
        self._timers: dict[Input, asyncio.TimerHandle] = {}
        self._replies = ReplySorter()
        self._held: deque[Reply] = deque(maxlen=MAX_OPEN_STREAMS)
        self._language: str | None = None
        self._closed = False

    @property
    def contact(self) -> Contact:
        return Contact(self._connection.silent_s, self._connection.own_host, self.state.paused)

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detection | None:
        with self._requesting(_Request(audio), Input.WAIT_FOR_WAKE_WORD) as request:
            await request.done.wait()
        return request.detection

    async def run_turn(self, turn: Turn) -> None:
        async def pass_on_approval() -> None:
            await turn.approved()
            self._feed(Input.APPROVED)

        start = Input.START_TURN_FOR_APPROVAL if turn.needs_approval else Input.START_TURN
        approval = self._background.start(pass_on_approval()) if turn.needs_approval else None
        try:
            with self._requesting(_Request(turn.audio, turn), start) as request:
                turn.when_over(lambda outcome: self._abandon(request, was_stopped=outcome is Outcome.STOPPED))
                await request.done.wait()
        finally:
            if approval:
                approval.cancel()

    def receive(self, event: Event) -> None:
        """Take the next event from Home Assistant."""
        match event.type:
            case "transcribe":
                self._language, self.detects_voice = fields.optional(event, "language", str), False
            case "voice-started":
                self.detects_voice = True
            case "audio-chunk":
                self._replies.add(event)
            case "audio-stop":
                self._end_stream(event)
            case "error":
                self._feed(ERROR_INPUTS.get(str(event.data.get("code")), Input.ERROR), event)
            case kind if kind in TIMER_CHANGES:
                self._control.timers.follow(_timer_change(event))
        if event.type in INPUTS:
            self._feed(INPUTS[event.type], event)

    def close(self) -> None:
        """Hang up. Home Assistant then cancels its run, and dials again in three seconds."""
        self._closed = True
        self._connection.close()
        self._stop_audio()
        for timer in self._timers.values():
            timer.cancel()
        match self._request:
            case _Request(turn=None):
                self._finish(PeerError("Home Assistant disconnected, and the wake word is detected there."))
            case _Request(reply=Reply(is_complete=True)):
                self._finish()
            case _:
                self._finish(PeerError("Home Assistant disconnected during the turn."))
        self._replies.end_all()

    @contextmanager
    def _requesting(self, request: _Request, start: Input) -> Iterator[_Request]:
        """Make this the present request, in place of one whose task has been cancelled and has not noticed yet."""
        if self._request:
            self._abandon(self._request)
        self._request = request
        self._feed(start)
        try:
            yield request
        finally:
            self._abandon(request)
        if request.failure:
            raise request.failure

    def _abandon(self, request: _Request, *, was_stopped: bool = True) -> None:
        if self._request is request:
            self._feed(Input.ABANDON if was_stopped else Input.LET_GO)
            self._finish()

    def _feed(self, happened: Input, event: Event = NO_EVENT) -> None:
        if self._closed:
            return
        self._inputs.put((happened, event))

    def _handle(self, happened: Input, event: Event) -> None:
        result = session.step(self.state, happened)
        if result is None:
            _log.debug("Ignored %s: need %s, run %s", happened.name, self.state.need.name, self.state.run.name)
            return
        self.state, actions = result
        for action in actions:
            self._perform(action, event)

    def _perform(self, action: Action, event: Event) -> None:
        post, request = self._connection.post, self._request
        match action:
            case Action.REQUEST_WAKE_WORD_RUN:
                post(RunPipeline(PipelineStage.WAKE, PipelineStage.TTS, restart_on_end=True))
            case Action.SEND_WAKE_WORD:
                if request and request.turn and request.turn.wake_word:
                    post(WyomingDetection(request.turn.wake_word))
            case Action.REQUEST_TRANSCRIPT_RUN:
                post(RunPipeline(PipelineStage.ASR, PipelineStage.ASR))
            case Action.REQUEST_FULL_RUN:
                post(RunPipeline(PipelineStage.ASR, PipelineStage.TTS))
            case Action.CANCEL_RUN:
                post(CANCEL)
                self._schedule(Input.CANCEL_LATE)
                self._schedule(Input.CANCEL_OVERDUE)
            case Action.CANCEL_AGAIN:
                post(CANCEL)
            case Action.PROBE:
                post(WyomingDetection(PROBE_WORD))
                post(fields.audio_chunk(SPEECH_FORMAT, bytes(320)))
            case Action.START_AUDIO:
                assert request
                self._upload = self._background.start(self._send_audio(request.audio))
            case Action.STOP_AUDIO:
                self._stop_audio()
            case Action.HANG_UP:
                _log.warning("Home Assistant did not cancel its run. Hanging up, so that it starts afresh.")
                self._connection.close()
            case Action.FORWARD:
                assert request
                self._forward(event, request)
            case Action.PLAY_AS_REPLY:
                assert request and request.turn
                request.reply = self._begin_stream(answers_turn=True)
                request.turn.play(request.reply)
            case Action.ANNOUNCE:
                self._control.announce(self._begin_stream())
            case Action.HOLD_AUDIO:
                self._held.append(self._begin_stream())
            case Action.FINISH:
                self._finish()
            case Action.FAIL:
                self._finish(_error_of(event))
            case Action.FAIL_AS_INTERRUPTED:
                self._finish(
                    PeerError("an announcement interrupted the command in Home Assistant. Check what was done.")
                )
            case Action.REPORT_ERROR:
                self._control.report(LinkFailed(str(_error_of(event))))
            case Action.WARN_OF_INTERRUPTION:
                _log.warning("An announcement came in place of the reply. Home Assistant stops a command to make one.")
            case Action.SCHEDULE_PROBE:
                self._schedule(Input.PROBE_DUE)
            case Action.EXPECT_STALE_REPLY:
                self._schedule(Input.STALE_REPLY_OVERDUE)
            case _:
                assert_never(action)

    def _forward(self, event: Event, request: _Request) -> None:
        text = fields.optional(event, "text", str) or ""
        if request.turn is None:
            request.detection = Detection(fields.optional(event, "name", str) or "")
            self._finish()
        elif event.type == "voice-stopped":
            request.turn.speech_ended()
        elif event.type == "transcript":
            request.turn.transcribed(text, self._language)
        else:
            # Over Wyoming, Home Assistant never says whether it wants the conversation to go on.
            request.turn.answered(text, asks=asks_a_question(text))

    def _finish(self, failure: PeerError | None = None) -> None:
        request, self._request = self._request, None
        if request:
            request.failure = failure
            request.done.set()

    def _begin_stream(self, *, answers_turn: bool = False) -> Reply:
        reply = Reply(when_closed=lambda: self._connection.post(Played()))
        self._replies.begin(reply, answers_turn=answers_turn)
        return reply

    def _end_stream(self, audio_stop: Event) -> None:
        reply = self._replies.stop(audio_stop)
        if reply and reply in self._held:
            self._held.remove(reply)
            if is_end_of_announcement(audio_stop):
                self._feed(Input.HELD_AUDIO_ANNOUNCED)
                self._control.announce(reply)
            else:
                reply.close()
        elif reply and self._request and reply is self._request.reply and is_end_of_announcement(audio_stop):
            self._feed(Input.REPLY_WAS_ANNOUNCEMENT)

    async def _send_audio(self, audio: AsyncIterable[Samples]) -> None:
        with suppress(PeerError):  # whoever reads from the connection notices its end
            await send_audio(self._connection, audio)
            self._feed(Input.AUDIO_SENT)

    def _stop_audio(self) -> None:
        if self._upload:
            self._upload.cancel()

    def _schedule(self, due: Input) -> None:
        if earlier := self._timers.get(due):
            earlier.cancel()
        self._timers[due] = asyncio.get_running_loop().call_later(TIMERS_S[due], self._feed, due)


def _timer_change(event: Event) -> TimerChanged:
    change = TIMER_CHANGES[event.type]
    is_counting = change in (TimerChange.STARTED, TimerChange.UPDATED)
    return TimerChanged(
        change,
        fields.required(event, "id", str),
        fields.required(event, "total_seconds", int) if is_counting else None,
        fields.optional(event, "is_active", bool),
        fields.optional(event, "name", str),
        *(fields.optional(event, f"start_{unit}", int) for unit in ("hours", "minutes", "seconds")),
    )


def _error_of(error: Event) -> AssistantError:
    return AssistantError(error.data.get("text"), error.data.get("code"))
