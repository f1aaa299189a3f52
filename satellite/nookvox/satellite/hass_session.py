"""One connection from Home Assistant, and the pipeline runs on it."""

import asyncio
import contextlib
from collections.abc import AsyncIterable
from typing import NoReturn

from wyoming.audio import AudioStop
from wyoming.event import Event as WyomingEvent
from wyoming.pipeline import PipelineStage, RunPipeline
from wyoming.snd import Played
from wyoming.wake import Detection

from nookvox.core import fields
from nookvox.core.audio import Samples
from nookvox.core.client import send_audio
from nookvox.core.errors import PeerError
from nookvox.core.tasks import first_of, forever
from nookvox.core.wire import Connection
from nookvox.satellite.events import Answered, Heard, ReplyBegan, SpeechEnded
from nookvox.satellite.hass_replies import ReplySorter
from nookvox.satellite.link import Detected, Post
from nookvox.satellite.phrases import asks_a_question
from nookvox.satellite.streams import Feed
from nookvox.satellite.timers import Timers

# Asking for a run while one is live gives a run that hears nothing. No event marks a run's end, but it follows these
# within moments; and an empty reply ends it with no event at all.
LAST_EVENTS_OF_A_RUN = ("synthesize", "error")
RUN_END_S = 1
QUIET_ERRORS = ("stt-no-text-recognized", "duplicate_wake_up_detected")


class HassSession:
    def __init__(self, connection: Connection, post: Post, timers: Timers) -> None:
        self.connection = connection
        self._post = post
        self._inbox: Feed[WyomingEvent] | None = None
        self._timers = timers
        self._replies = ReplySorter(lambda: connection.post(Played()))
        self._run_is_over = asyncio.Event()
        self._run_is_over.set()
        # With the wake word in Home Assistant, one request stands, and it restarts the run itself.
        self._request_stands = False
        self._woken = False
        self._closed = False

    def receive(self, event: WyomingEvent) -> None:
        match event.type:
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
            case "synthesize":
                # Over Wyoming, Home Assistant never says whether it wants the conversation to go on.
                text = fields.optional(event, "text", str) or ""
                self._post(Answered(text, asks_a_question(text)))
            case "error" if not self._woken:
                self._request_stands = False  # it restarts only after errors that follow a wake word
        if event.type in LAST_EVENTS_OF_A_RUN:
            self._run_is_over.set()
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
        if self._request_stands and self._inbox:
            inbox = self._inbox  # it may already hold the run's next events
        else:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._run_is_over.wait(), RUN_END_S)
            inbox = self._open_inbox()
            self._run_is_over.clear()
            if word:
                await self.connection.send(Detection(word))
            await self.connection.send(RunPipeline(PipelineStage.ASR, PipelineStage.TTS))
        try:
            await first_of(_follow_turn(inbox, post), self._upload(audio))
        except asyncio.CancelledError:
            self.connection.post(AudioStop())  # or the run would wait for more audio for ever
            raise

    def _open_inbox(self) -> Feed[WyomingEvent]:
        self._inbox = Feed(max_items=100)
        if self._closed:
            self._inbox.end()
        return self._inbox

    async def _upload(self, audio: AsyncIterable[Samples]) -> NoReturn:
        await send_audio(self.connection, audio)
        await forever()


async def _follow_turn(inbox: Feed[WyomingEvent], post: Post) -> None:
    replying = False
    async for event in inbox:
        match event.type:
            case "voice-stopped":
                post(SpeechEnded())
            case "transcript":
                post(Heard((fields.optional(event, "text", str) or "").strip()))
            case "audio-start":
                replying = True
            case "audio-stop" if replying:  # any other is the end of an earlier reply
                return
            case "error" if event.data.get("code") in QUIET_ERRORS:
                return
            case "error":
                raise _failure(event)
    raise PeerError("Home Assistant disconnected during the turn.")


def _failure(error: WyomingEvent) -> PeerError:
    return PeerError(
        f"Home Assistant: {error.data.get('text')} ({error.data.get('code')}). "
        "Check the assistant under Settings, Voice assistants."
    )
