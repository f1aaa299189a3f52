"""One connection from Home Assistant, and the pipeline runs on it.

No event marks the end of a run, a run cannot be called off, and asking for one while another is live gives a run that
hears nothing. Most of this file follows from that.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterable
from typing import NoReturn

from wyoming.audio import AudioStop
from wyoming.event import Event as WyomingEvent
from wyoming.pipeline import PipelineStage, RunPipeline
from wyoming.snd import Played
from wyoming.wake import Detection

from nookvox.core.audio.pcm import SPEECH_FORMAT, Samples
from nookvox.core.errors import PeerError
from nookvox.core.tasks import first_of, forever
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.client import send_audio
from nookvox.core.wyoming.wire import Connection
from nookvox.satellite.feed import Feed
from nookvox.satellite.links.protocol import Detected, Post
from nookvox.satellite.links.wyoming.replies import ReplySorter
from nookvox.satellite.turn.events import Answered, Failed, Heard, ReplyBegan, SpeechEnded
from nookvox.satellite.turn.phrases import asks_a_question
from nookvox.satellite.turn.timers import Timers

LAST_EVENTS_OF_A_RUN = ("synthesize", "error")  # an empty reply ends it with no event at all
REPLY_S = 10  # after that the turn is over; a reply that still comes is played like an announcement
KNOCK_S = 0.3
MAX_KNOCKS = 60
QUIET_ERRORS = ("stt-no-text-recognized", "duplicate_wake_up_detected")


class HassSession:
    def __init__(self, connection: Connection, post: Post, timers: Timers) -> None:
        self.connection = connection
        self._post = post
        self._timers = timers
        self._replies = ReplySorter(lambda: connection.post(Played()))
        self._inbox: Feed[WyomingEvent] | None = None
        self._one_turn = asyncio.Lock()  # a cancelled turn's last word must go out before the next one's first
        self._turn: _Turn | None = None
        self._run_is_over = True
        self._run_began = asyncio.Event()
        self._abandoned = False  # the user has walked away from the live run
        self._unwanted_until = 0.0  # its reply is on the way; if that never comes, announcements must not suffer
        # With the wake word in Home Assistant, one request stands, and it restarts the run itself.
        self._request_stands = False
        self._woken = False
        self._closed = False
        # It reports the start of speech only where the speech-to-text service leaves the end of it to others.
        self.detects_voice = False

    def receive(self, event: WyomingEvent) -> None:
        # A cancelled turn takes some steps of the loop to unwind, and its reply must not slip in meanwhile.
        if self._turn and self._turn.task and self._turn.task.cancelling():
            self._walk_away()
        match event.type:
            case "audio-start" if time.monotonic() < self._unwanted_until:
                self._unwanted_until = 0
                self._replies.begin().done()
                return
            case "audio-start":
                self._post(ReplyBegan(self._replies.begin()))
            case "audio-chunk":
                self._replies.add(event)
                return
            case "audio-stop" if not self._replies.stop(event):
                return
            case "timer-started" | "timer-updated" | "timer-cancelled" | "timer-finished":
                self._timers.receive(event)
            case "detect" | "detection":
                self._woken = event.type == "detection"
            case "transcribe":
                self._abandoned = self.detects_voice = False
                self._run_began.set()
            case "voice-started":
                self.detects_voice = True
            case "synthesize" if self._abandoned:
                self._unwanted_until = time.monotonic() + REPLY_S
            case "synthesize":
                # Over Wyoming, Home Assistant never says whether it wants the conversation to go on.
                text = fields.optional(event, "text", str) or ""
                self._post(Answered(text, asks_a_question(text)))
            case "error" if self._request_stands and not self._woken:
                self._request_stands = False  # it restarts only after errors that follow a wake word
            case "error" if not self._one_turn.locked() and event.data.get("code") not in QUIET_ERRORS:
                self._post(Failed(str(_failure(event))))
        if event.type in LAST_EVENTS_OF_A_RUN:
            self._run_is_over, self._abandoned = True, False
        if self._inbox:
            self._inbox.put(event)

    def close(self) -> None:
        self._closed = True
        self.connection.close()
        self._replies.end()
        if self._inbox:
            self._inbox.end()

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detected:
        async def follow(inbox: Feed[WyomingEvent]) -> Detected:
            async for event in inbox:
                if event.type == "detection":
                    return Detected(fields.optional(event, "name", str) or "")
                if event.type == "error" and not self._request_stands:
                    raise _failure(event)
            raise PeerError("Home Assistant disconnected, and the wake word is detected there.")

        inbox = self._open_inbox()
        if not self._request_stands:
            self._request_stands, self._woken = True, False
            await self.connection.send(RunPipeline(PipelineStage.WAKE, PipelineStage.TTS, restart_on_end=True))
        return await first_of(follow(inbox), self._upload(audio))

    async def run_turn(self, word: str | None, audio: AsyncIterable[Samples], post: Post) -> None:
        async with self._one_turn:
            # A standing request's inbox may already hold the run's next events.
            inbox = self._inbox if self._request_stands and self._inbox else await self._start_run(word)
            self._run_is_over = False
            turn = self._turn = _Turn(inbox, post)
            try:
                await first_of(turn.follow(), self._upload(audio))
            except asyncio.CancelledError:
                self._walk_away()
                raise
            finally:
                self._turn = None

    def _walk_away(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            self._abandoned = not turn.replying and not self._run_is_over
            if turn.answered and not turn.replying and not self._replies.is_open:
                self._unwanted_until = time.monotonic() + REPLY_S
            if not turn.heard:
                self.connection.post(AudioStop())  # or the run would wait for more audio for ever

    async def _start_run(self, word: str | None) -> Feed[WyomingEvent]:
        """The command's audio waits in its feed meanwhile."""
        self._run_began.clear()
        for _ in range(MAX_KNOCKS):
            if self._run_is_over or self._closed:
                break
            # Audio after a detection starts a run if none is live, and otherwise does no harm.
            await self.connection.send(Detection(word or "trigger"))
            await self.connection.send(fields.audio_chunk(SPEECH_FORMAT, bytes(320)))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._run_began.wait(), KNOCK_S)
                return self._open_inbox()
        inbox = self._open_inbox()
        if word:
            await self.connection.send(Detection(word))
        await self.connection.send(RunPipeline(PipelineStage.ASR, PipelineStage.TTS))
        return inbox

    def _open_inbox(self) -> Feed[WyomingEvent]:
        self._inbox = Feed(max_items=100)
        if self._closed:
            self._inbox.end()
        return self._inbox

    async def _upload(self, audio: AsyncIterable[Samples]) -> NoReturn:
        await send_audio(self.connection, audio)
        await forever()


class _Turn:
    def __init__(self, inbox: Feed[WyomingEvent], post: Post) -> None:
        self._inbox = inbox
        self._post = post
        self.task = asyncio.current_task()
        self.heard = self.answered = self.replying = False

    async def follow(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None) as deadline:
                async for event in self._inbox:
                    if self._ends_with(event):
                        return
                    if event.type in ("transcript", "synthesize", "audio-start"):
                        waits = not (self.answered or self.replying)
                        deadline.reschedule(asyncio.get_running_loop().time() + REPLY_S if waits else None)
                raise PeerError("Home Assistant disconnected during the turn.")

    def _ends_with(self, event: WyomingEvent) -> bool:
        match event.type:
            case "voice-stopped":
                self._post(SpeechEnded())
            case "transcript":
                self.heard = True
                self._post(Heard((fields.optional(event, "text", str) or "").strip()))
            case "synthesize":
                self.answered = True
            case "audio-start":
                self.replying = True
            case "audio-stop":
                return self.replying  # any other is the end of an earlier reply
            case "error" if event.data.get("code") in QUIET_ERRORS:
                return True
            case "error":
                raise _failure(event)
        return False


def _failure(error: WyomingEvent) -> PeerError:
    return PeerError(
        f"Home Assistant: {error.data.get('text')} ({error.data.get('code')}). "
        "Check the assistant under Settings, Voice assistants."
    )
