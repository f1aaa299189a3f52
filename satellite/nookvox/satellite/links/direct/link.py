"""The direct link runs a turn without Home Assistant's pipeline, by calling each service itself."""

import asyncio
import contextlib

from nookvox.core.audio.pcm import PcmFormat
from nookvox.core.tasks import cancel
from nookvox.core.wyoming import client
from nookvox.core.wyoming.client import Connector, VoiceChoice
from nookvox.core.wyoming.wire import Connection
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.links.direct.handlers import Handler
from nookvox.satellite.links.protocol import Link, Turn
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.turn.phrases import asks_a_question

SERVICE_S = 25
DESCRIBE_S = 0.5  # some services cannot answer while they work


class DirectLink(Link):
    """Speech to text, then a handler, then text to speech. It is also the `Voice` for the satellite's own answers."""

    def __init__(
        self, asr: Connector, handler: Handler, tts: Connector, language: str | None, home_language: str | None
    ) -> None:
        """`home_language` is for work beside Home Assistant. None leaves the choice to the services."""
        self._asr = asr
        self._handler = handler
        self._tts = tts
        self._language = language
        self._home_language = home_language
        self._ends_speech = False

    @property
    def ends_speech(self) -> bool:
        return self._ends_speech

    async def start(self, control: Control) -> None:
        self._handler.start(control)

    async def run_turn(self, turn: Turn) -> None:
        # The voice is looked for while the person is still speaking.
        reaching_tts = asyncio.ensure_future(self._tts())
        try:
            with await self._asr() as connection:
                await self._ask_who_ends_speech(connection)
                command, _ = await client.transcribe(connection, turn.audio, self._language, SERVICE_S, turn.id)
            turn.transcribed(command, self._language)
            await turn.approved()
            answer = await self._handler.answer(command, self._language)
            asks = asks_a_question(answer.text) if answer.continues is None else answer.continues
            turn.answered(answer.text, asks=asks)
            if answer.text:
                await _speak(await reaching_tts, turn, answer.text, answer.language or self._language)
        finally:
            await cancel(reaching_tts)
            if not reaching_tts.cancelled() and not reaching_tts.exception():
                reaching_tts.result().close()

    async def check(self) -> None:
        (await self._tts()).close()

    async def say(self, turn: Turn, text: str, language: str | None) -> None:
        with await self._tts() as connection:
            await _speak(connection, turn, text, language)

    async def render(self, text: str) -> list[tuple[PcmFormat, bytes]]:
        with await self._tts() as connection:
            voice = VoiceChoice(language=self._home_language)
            return [chunk async for chunk in client.synthesize(connection, text, voice, SERVICE_S)]

    async def transcribe(self, turn: Turn) -> tuple[str, str | None]:
        """A turn's text and its language, for another link."""
        with await self._asr() as connection:
            return await client.transcribe(connection, turn.audio, self._home_language, SERVICE_S, turn.id)

    async def _ask_who_ends_speech(self, connection: Connection) -> None:
        """Learn whether the service ends an utterance itself. If it is slow to say, its last answer stands."""
        with contextlib.suppress(TimeoutError):
            programs = (await asyncio.wait_for(client.describe(connection), DESCRIBE_S)).get("asr")
            first = programs[0] if isinstance(programs, list) and programs else None
            self._ends_speech = isinstance(first, dict) and first.get("requires_external_vad") is False


async def _speak(connection: Connection, turn: Turn, text: str, language: str | None) -> None:
    voice = VoiceChoice(language=language) if language else None
    reply: Reply | None = None
    try:
        async for audio_format, pcm in client.synthesize(connection, text, voice, SERVICE_S):
            if reply is None:
                reply = Reply()
                turn.play(reply)
            reply.put(audio_format, pcm)
    finally:
        if reply:
            reply.end()
