"""A turn without Home Assistant's pipeline: the satellite calls each service itself."""

import asyncio
import contextlib
from collections.abc import AsyncIterable
from dataclasses import dataclass

from nookvox.core.audio.pcm import Samples
from nookvox.core.tasks import cancel
from nookvox.core.wyoming import client
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.wire import Connection
from nookvox.satellite.feed import Reply
from nookvox.satellite.links.direct.handlers import Answer, Handler
from nookvox.satellite.links.protocol import Post
from nookvox.satellite.turn.events import Answered, Heard, ReplyBegan
from nookvox.satellite.turn.phrases import asks_a_question

SERVICE_S = 25
DESCRIBE_S = 0.5  # some services cannot answer while they work


@dataclass
class DirectLink:
    asr: Connector
    handler: Handler
    tts: Connector
    language: str | None
    ends_speech: bool = False

    async def run_turn(self, word: str | None, audio: AsyncIterable[Samples], post: Post) -> None:
        # Found while the person is still speaking.
        reaching_tts = asyncio.ensure_future(self.tts())
        try:
            with await self.asr() as connection:
                command = await self._transcribe(connection, audio)
            post(Heard(command))
            if not command:
                return
            answer = await self.handler.answer(command, self.language)
            post(Answered(answer.text, asks_a_question(answer.text) if answer.continues is None else answer.continues))
            if answer.text:
                await self._speak(await reaching_tts, answer, post)
        finally:
            await cancel(reaching_tts)
            if not reaching_tts.cancelled() and not reaching_tts.exception():
                reaching_tts.result().close()

    async def _transcribe(self, connection: Connection, audio: AsyncIterable[Samples]) -> str:
        with contextlib.suppress(TimeoutError):
            programs = (await asyncio.wait_for(client.describe(connection), DESCRIBE_S)).get("asr")
            first = programs[0] if isinstance(programs, list) and programs else None
            self.ends_speech = isinstance(first, dict) and first.get("requires_external_vad") is False
        return await client.transcribe(connection, audio, self.language, SERVICE_S)

    async def _speak(self, connection: Connection, answer: Answer, post: Post) -> None:
        language = answer.language or self.language
        voice = client.VoiceChoice(language=language) if language else None
        reply: Reply | None = None
        try:
            async for audio_format, pcm in client.synthesize(connection, answer.text, voice, SERVICE_S):
                if reply is None:
                    reply = Reply()
                    post(ReplyBegan(reply))
                reply.put(audio_format, pcm)
        finally:
            if reply:
                reply.end()
