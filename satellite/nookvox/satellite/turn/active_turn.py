"""The work of one turn: recording its command, running its link, and the commands that the satellite answers itself."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from nookvox.core.errors import NookvoxError, SoundError
from nookvox.core.tasks import Background
from nookvox.satellite.capture.command import CommandRecorder, Progress
from nookvox.satellite.capture.history import AudioHistory, MicFrame
from nookvox.satellite.capture.microphone import NOT_OPEN_YET, Microphone
from nookvox.satellite.capture.talker_gate import Voices
from nookvox.satellite.links.protocol import Link, Turn, Voice
from nookvox.satellite.preferences import Preferences
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.effects import Outcome, StartTurn
from nookvox.satellite.turn.failures import cause_of
from nookvox.satellite.turn.timer_commands import answer_timer_command
from nookvox.satellite.turn.timers import Timers

_log = logging.getLogger(__name__)

# The silence that ends a command if the speech-to-text service should do that, and is late. It is longer than that
# service waits after an unfinished sentence.
FALLBACK_SILENCE_S = 2.4
MICROPHONE_POLL_S = 0.5

EVENTS = {Progress.BEGAN: on.SpeechBegan, Progress.ENDED: on.SpeechEnded, Progress.NO_SPEECH: on.Finished}


@dataclass(frozen=True)
class TurnContext:
    """What all turns share."""

    post: Callable[[on.Event], None]
    microphone: Microphone
    history: AudioHistory
    timers: Timers
    voice: Voice
    preferences: Preferences
    background: Background
    link_lock: asyncio.Lock  # a cancelled link must finish tidying up before the next turn reaches one


class ActiveTurn:
    """A turn from its start until `close`."""

    def __init__(self, start: StartTurn, link: Link, context: TurnContext, voices: Voices | None = None) -> None:
        self._link = link
        self._context = context
        self._over_ring = start.over_ring
        self._rules_the_end = context.preferences.overrides_end_silence
        self._recorder = CommandRecorder(
            context.history, start.woke, self._end_silence_s, shortens_pauses=self._rules_the_end, voices=voices
        )
        needs_approval = start.over_ring or not context.timers.assistant_knows_all
        self._turn = Turn(
            start.turn, start.woke.word, self._recorder.audio, context.post, needs_approval=needs_approval
        )
        self._link_task = self._start(self._run_link)
        self._microphone_task = self._start(self._need_microphone)
        self._review_task: asyncio.Task[None] | None = None

    @property
    def voices(self) -> Voices | None:
        """What this turn has learnt of the talker and the background, for its follow-up."""
        return self._recorder.voices

    @property
    def silence_s(self) -> float:
        return self._recorder.silence_s

    def hear(self, frame: MicFrame) -> None:
        if progress := self._recorder.hear(frame):
            self._context.post(EVENTS[progress](self._turn.id))

    def end_audio(self) -> None:
        self._recorder.audio.end()
        self._microphone_task.cancel()

    def handle(self, command: str, language: str | None) -> None:
        """Let the link go on with the command, unless the satellite must answer it."""
        if self._turn.needs_approval:
            self._review_task = self._start(lambda: self._review(command, language))
        else:
            self._turn.approve()

    def close(self, outcome: Outcome) -> None:
        self._turn.close(outcome)
        self._recorder.close()
        self._microphone_task.cancel()
        self._link_task.cancel()
        if self._review_task:
            self._review_task.cancel()

    def _end_silence_s(self) -> float:
        # Over other talk, a sentence that seems unfinished is more often one that was misheard.
        leaves_it_to_the_link = self._link.ends_speech and not self._rules_the_end and not self.voices
        return max(self._context.preferences.end_silence_s, FALLBACK_SILENCE_S if leaves_it_to_the_link else 0)

    def _start(self, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """Run the work in the background. Whatever it raises fails the turn."""

        async def guarded() -> None:
            try:
                await work()
            except Exception as error:
                self._context.post(on.Failed(self._turn.id, cause_of(error), error))

        return self._context.background.start(guarded())

    async def _need_microphone(self) -> None:
        while (problem := self._context.microphone.problem) in (None, NOT_OPEN_YET):
            await asyncio.sleep(MICROPHONE_POLL_S)
        raise SoundError(problem)

    async def _run_link(self) -> None:
        async with self._context.link_lock:
            await self._link.run_turn(self._turn)
        self._context.post(on.Finished(self._turn.id))

    async def _review(self, command: str, language: str | None) -> None:
        answer = await answer_timer_command(self._context.timers, command, language, over_ring=self._over_ring)
        can_speak = answer is not None and bool(answer.text) and await self._has_voice(answer.text)
        # Without a voice of our own, the assistant's answer to a question is better than none.
        if answer is None or (answer.is_lookup and not can_speak):
            self._turn.approve()
            return
        self._link_task.cancel()
        if can_speak:
            self._turn.answered(answer.text)
            await self._context.voice.say(self._turn, answer.text, answer.language)
        self._context.post(on.Finished(self._turn.id))

    async def _has_voice(self, text: str) -> bool:
        try:
            await self._context.voice.check()
        except NookvoxError as error:
            _log.warning("Cannot say %r: %s", text, error)
            return False
        return True
