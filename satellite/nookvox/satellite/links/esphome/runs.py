"""Home Assistant's pipeline runs on one connection.

Their events carry no id, so there is only ever one run. It lasts from our request to its RUN_END, which also follows an
abort, and the next one waits for that. If Home Assistant is silent where it must answer, we hang up: no later event
could be trusted to belong to the right run.
"""

import asyncio
import logging
from collections.abc import AsyncIterable, Callable
from dataclasses import dataclass

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples, to_pcm
from nookvox.satellite.feed import Feed
from nookvox.satellite.links.esphome.messages import Message, api

_log = logging.getLogger(__name__)

ANSWER_S = 8
MAX_WAITING_EVENTS = 200
MAX_CHUNK_SAMPLES = SPEECH_RATE_HZ // 2


@dataclass(frozen=True)
class RunEvent:
    kind: int
    data: dict[str, str]


class Run:
    """One run of the pipeline. `events` ends with it, or with the connection."""

    def __init__(self, send: Callable[[Message], None], hang_up: Callable[[], None], phrase: str) -> None:
        self.events: Feed[RunEvent] = Feed(MAX_WAITING_EVENTS)
        self.seen: set[int] = set()  # the kinds of event that have arrived, read or not
        self.ended = asyncio.Event()
        self._send = send
        self._hang_up = hang_up
        self._is_aborted = self._has_sent_end = self._owes_abort = False
        self._overdue: asyncio.TimerHandle | None = None
        send(api.VoiceAssistantRequest(start=True, wake_word_phrase=phrase))
        self._expect_answer()

    def receive(self, event: RunEvent) -> None:
        self.seen.add(event.kind)
        if self._overdue and not self._is_aborted:
            self._overdue.cancel()
        if event.kind == api.VOICE_ASSISTANT_RUN_END:
            self.end()
        else:
            self.events.put(event)
            self._send_abort()

    def end(self) -> None:
        if self._overdue:
            self._overdue.cancel()
        self.events.end()
        self.ended.set()

    def abort(self) -> None:
        """Have Home Assistant drop the command. No more audio follows, nor the end of it."""
        if not self._is_aborted and not self.ended.is_set():
            self._is_aborted = self._owes_abort = True
            self._expect_answer()
            # A run that is aborted before its first event never gets a RUN_END. Half a command can safely wait.
            if self.seen or self._has_sent_end:
                self._send_abort()

    async def send_audio(self, audio: AsyncIterable[Samples]) -> None:
        async for samples in audio:
            for start in range(0, len(samples), MAX_CHUNK_SAMPLES):
                self._send_while_open(api.VoiceAssistantAudio(data=to_pcm(samples[start : start + MAX_CHUNK_SAMPLES])))
        self._send_while_open(api.VoiceAssistantAudio(end=True))
        self._has_sent_end = True

    def _send_abort(self) -> None:
        if self._owes_abort:
            self._owes_abort = False
            self._send(api.VoiceAssistantRequest(start=False))

    def _send_while_open(self, message: Message) -> None:
        if not self._is_aborted and not self.ended.is_set():
            self._send(message)

    def _expect_answer(self) -> None:
        def overdue() -> None:
            _log.warning("Home Assistant did not answer within %d s. Hanging up, so that it starts afresh.", ANSWER_S)
            self._hang_up()

        if self._overdue:
            self._overdue.cancel()
        self._overdue = asyncio.get_running_loop().call_later(ANSWER_S, overdue)
