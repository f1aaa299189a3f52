"""Home Assistant's voice assistant on one connection: turns, announcements, questions and timers.

Four of its habits shape this module:

- One message, AnnounceFinished, says both that a reply and that an announcement has been played. So a reply's is left
  out while an announcement waits, or that would count as played too.
- After a question it waits for a run, without limit. If the satellite does not listen, it starts one and aborts it.
- It cancels a run in order to announce. A command that it has not heard out yet is then sent again.
- Of the runs that begin with one wake word within two seconds, it takes only the first, even if all are ours.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from nookvox.core.errors import PeerError
from nookvox.core.tasks import Background, cancel
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.links.esphome.messages import Message, api
from nookvox.satellite.links.esphome.runs import Run, RunEvent
from nookvox.satellite.links.esphome.speech import fetch_announcement, fetch_reply
from nookvox.satellite.links.protocol import AssistantError, Turn
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.turn.events import TimerChange, TimerChanged
from nookvox.satellite.turn.machine import Phase, Transition
from nookvox.satellite.turn.phrases import asks_a_question

NO_SPEECH, SAME_PHRASE = "stt-no-text-recognized", "duplicate_wake_up_detected"
SAME_PHRASE_AFTER_S = 2.1
ANNOUNCEMENT_FOLLOWS_S = 0.3
TIMER_CHANGES = {getattr(api, f"VOICE_ASSISTANT_TIMER_{change.name}"): change for change in TimerChange}
AT_REST = (Phase.IDLE, Phase.RINGING, Phase.SPEAKING)


@dataclass
class _Review:
    """A command that Home Assistant is carrying out while the satellite decides whether to answer it itself."""

    run: Run
    cancelled_timers: list[TimerChanged] = field(default_factory=list)
    is_refused: bool = False


class Assistant:
    """Runs one turn at a time. `background` outlasts the connection, as an announcement does."""

    def __init__(
        self, send: Callable[[Message], None], hang_up: Callable[[], None], control: Control, background: Background
    ) -> None:
        # Home Assistant reports the start of speech only where the speech-to-text service leaves its end to others.
        self.detects_voice = False
        self._send = send
        self._hang_up = hang_up
        self._control = control
        self._background = background
        self._run: Run | None = None  # the latest
        self._review: _Review | None = None
        self._phrase = ""  # of the wake word that began this conversation; it chooses the assistant
        self._last_phrase = "", 0.0  # that of the latest run, and when it may be used again
        self._announcements: list[Message] = []  # not yet reported as played
        self._owes_run = False
        self._owes_played = False
        self._is_closed = False

    async def claim(self, turn: Turn, phrase: str) -> bool:
        """Whether the wake word is ours to answer, for a command that is sent later. It takes a run with no audio."""
        self._phrase = phrase
        run = await self._next_run(turn)
        try:
            async for event in run.events:
                if event.kind != api.VOICE_ASSISTANT_RUN_START:
                    return event.data.get("code") != SAME_PHRASE
        finally:
            run.abort()
        return not _has_run_its_course(run)

    async def run_turn(self, turn: Turn, phrase: str | None, *, is_approved: bool) -> None:
        is_aside = self._control.status().phase is Phase.IDLE  # a check, which belongs to no conversation
        self._phrase = phrase or ("" if is_aside else self._phrase)
        while not await self._follow(await self._next_run(turn), turn, is_approved):
            await asyncio.sleep(ANNOUNCEMENT_FOLLOWS_S)

    def follow(self, step: Transition) -> None:
        """Take a step of the satellite's state machine."""
        if step.before.phase is Phase.IDLE or step.after.phase in (Phase.IDLE, Phase.RINGING):
            self._phrase = ""
        if step.after.turn != step.before.turn:
            self._report_played()
        asyncio.get_running_loop().call_soon(self._settle_question)

    def receive_event(self, message: Message) -> None:
        if (run := self._run) and not run.ended.is_set():
            run.receive(RunEvent(message.event_type, {item.name: item.value for item in message.data}))
            self._owes_played |= message.event_type == api.VOICE_ASSISTANT_TTS_START
            if run.ended.is_set() and self._control.status().phase not in (Phase.THINKING, Phase.SPEAKING):
                self._report_played()
            self._settle_question()

    def receive_timer(self, message: Message) -> None:
        if message.event_type not in TIMER_CHANGES:
            return
        event, review = _timer_change(message), self._review
        if event.change is not TimerChange.CANCELLED or not review or not _is_carrying_out(review.run):
            self._control.timers.follow(event)
        elif review.is_refused:
            self._control.timers.keep_alone(event.id)
        else:
            review.cancelled_timers.append(event)

    def announce(self, request: Message) -> None:
        def played() -> None:
            self._announcements.remove(request)
            self._owes_played = False
            self._send(api.VoiceAssistantAnnounceFinished(success=True))
            if request.start_conversation:
                self._owes_run, self._phrase = True, ""
                asyncio.get_running_loop().call_soon(self._settle_question)

        self._announcements.append(request)
        reply = Reply(when_closed=played)
        self._control.announce(reply, then_listen=request.start_conversation)
        self._background.start(fetch_announcement(reply, request.media_id, request.preannounce_media_id))

    def announce_media(self, url: str) -> None:
        """Play an announcement that came through the media player. Nobody waits for its end."""
        reply = Reply()
        self._control.announce(reply)
        self._background.start(fetch_announcement(reply, url))

    def close(self) -> None:
        """Note the end of the connection. Left open, a run would go on with half a command."""
        self._is_closed = True
        if self._run:
            self._run.abort()
            self._run.end()

    async def _next_run(self, turn: Turn) -> Run:
        """Start a run for the turn, as soon as Home Assistant would take it."""
        if self._run:
            await self._run.ended.wait()
        phrase, free_at = self._last_phrase
        if phrase and phrase == self._phrase:
            await asyncio.sleep(free_at - asyncio.get_running_loop().time())
        if any(each.start_conversation for each in self._announcements):  # it would take the command for the answer
            raise PeerError("Home Assistant interrupted the command with a question. Say it again afterwards.")
        run = self._start_run()
        turn.when_over(lambda _: run.abort())
        return run

    def _start_run(self) -> Run:
        if self._is_closed:
            raise PeerError("Home Assistant disconnected during the turn.")
        self._owes_run = self._owes_played = False
        self._last_phrase = self._phrase, asyncio.get_running_loop().time() + SAME_PHRASE_AFTER_S
        self._run = Run(self._send, self._hang_up, self._phrase)
        return self._run

    async def _follow(self, run: Run, turn: Turn, is_approved: bool) -> bool:
        """Report the run's events to the turn. Return False if the command was not heard, and must be sent again."""
        upload = asyncio.create_task(run.send_audio(turn.audio))
        fetching: asyncio.Task[None] | None = None
        self._review = None if is_approved else _Review(run)
        url = ""
        try:
            async for event in run.events:
                url = event.data.get("url") or url
                match event.kind:
                    case api.VOICE_ASSISTANT_STT_START | api.VOICE_ASSISTANT_STT_VAD_START:
                        self.detects_voice = event.kind == api.VOICE_ASSISTANT_STT_VAD_START
                    case api.VOICE_ASSISTANT_STT_VAD_END:
                        turn.speech_ended()
                    case api.VOICE_ASSISTANT_STT_END:
                        turn.transcribed(event.data.get("text", ""))
                        await turn.approved()
                        self._end_review(is_refused=False)
                    case api.VOICE_ASSISTANT_INTENT_END:
                        text = event.data.get("speech", "")
                        # It does not ask to go on after an automation's reply, even if that is a question.
                        asks = event.data.get("continue_conversation") == "1" or asks_a_question(text)
                        turn.answered(text, asks=asks)
                    case api.VOICE_ASSISTANT_INTENT_PROGRESS if event.data.get("tts_start_streaming") != "1":
                        pass
                    case api.VOICE_ASSISTANT_INTENT_PROGRESS | api.VOICE_ASSISTANT_TTS_END if url and not fetching:
                        fetching = asyncio.create_task(fetch_reply(url, turn))
                    case api.VOICE_ASSISTANT_ERROR if event.data.get("code") == NO_SPEECH:
                        return True
                    case api.VOICE_ASSISTANT_ERROR if event.data.get("code") == SAME_PHRASE:
                        return turn.wake_word is not None  # no other satellite will take a follow-up for us
                    case api.VOICE_ASSISTANT_ERROR:
                        raise AssistantError(event.data.get("message"), event.data.get("code"))
            if fetching and api.VOICE_ASSISTANT_TTS_END in run.seen:
                await fetching
                return True
            return _has_run_its_course(run)
        finally:
            run.abort()
            self._end_review(is_refused=True)
            await cancel(upload, fetching)

    def _end_review(self, *, is_refused: bool) -> None:
        """Follow the timers that Home Assistant cancelled meanwhile, unless the command was not meant for it."""
        if review := self._review:
            review.is_refused, self._review = is_refused, review if is_refused else None
            while review.cancelled_timers:
                event = review.cancelled_timers.pop()
                if is_refused:
                    self._control.timers.keep_alone(event.id)
                else:
                    self._control.timers.follow(event)

    def _report_played(self) -> None:
        if self._owes_played and not self._announcements:
            self._owes_played = False
            self._send(api.VoiceAssistantAnnounceFinished(success=True))

    def _settle_question(self) -> None:
        is_free = not self._is_closed and (self._run is None or self._run.ended.is_set())
        if self._owes_run and is_free and self._control.status().phase in AT_REST:
            self._start_run().abort()


def _is_carrying_out(run: Run) -> bool:
    return api.VOICE_ASSISTANT_STT_END in run.seen and not run.ended.is_set()


def _has_run_its_course(run: Run) -> bool:
    """Judge a run that ended with no reply and no error. False means that it was cancelled before its transcript."""
    if api.VOICE_ASSISTANT_RUN_END not in run.seen:
        raise PeerError("Home Assistant disconnected during the turn, or did not answer. Check its log.")
    if api.VOICE_ASSISTANT_INTENT_START in run.seen and api.VOICE_ASSISTANT_INTENT_END not in run.seen:
        raise PeerError("an announcement interrupted the command in Home Assistant. Check what was done.")
    # The set-up wizard takes the wake word without starting a run, and the answer to a question ends at its transcript.
    return api.VOICE_ASSISTANT_RUN_START not in run.seen or api.VOICE_ASSISTANT_STT_END in run.seen


def _timer_change(message: Message) -> TimerChanged:
    change = TIMER_CHANGES[message.event_type]
    if change is TimerChange.STARTED:
        minutes, seconds = divmod(message.total_seconds, 60)
        length = (part or None for part in (*divmod(minutes, 60), seconds))
        return TimerChanged(change, message.timer_id, message.seconds_left, None, message.name or None, *length)
    if change is TimerChange.UPDATED:
        return TimerChanged(change, message.timer_id, message.seconds_left, message.is_active, message.name or None)
    return TimerChanged(change, message.timer_id, name=message.name or None)
