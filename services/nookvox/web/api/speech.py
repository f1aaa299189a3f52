"""POST /v1/audio/speech, and LocalAI's POST /tts."""

import base64
import struct
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Literal

from aiohttp import web
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from nookvox.core import limits
from nookvox.core.audio.pcm import Decoder
from nookvox.core.settings.types import NameOrNumber
from nookvox.core.wyoming import client
from nookvox.web.api import model_names
from nookvox.web.errors import checked_json
from nookvox.web.roles import Roles
from nookvox.web.streaming import Message, stream, stream_events

ANSWER_S = 600  # a voice may have to be downloaded first
CONTENT_TYPES = {"mp3": "audio/mpeg", "opus": "audio/ogg"}

Format = Literal["mp3", "opus", "aac", "flac", "wav", "pcm"]
Name = Annotated[NameOrNumber, Field(max_length=200)]
# OpenAI's custom voices come as an object.
Voice = Annotated[Name, BeforeValidator(lambda value: value.get("id") if isinstance(value, dict) else value)]


class _SpeechRequest(BaseModel):
    """The body of a request for speech. OpenAI's `instructions` and LocalAI's `backend` are ignored."""

    input: str = Field(min_length=1, max_length=limits.MAX_TEXT_CHARACTERS)
    model: Name | None = None
    voice: Voice | None = None
    language: Name | None = None
    speaker: Name | None = None
    speed: float = Field(default=1, ge=0.25, le=4)
    response_format: Format = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: object) -> object:
        """Drop null and empty fields, which is how many clients send what is unset."""
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value not in (None, "")}
        return fields

    @property
    def content_type(self) -> str:
        return CONTENT_TYPES.get(self.response_format, f"audio/{self.response_format}")


class _LocalAiSpeechRequest(_SpeechRequest):
    """The same for LocalAI, whose default is a whole WAV file."""

    response_format: Format = "wav"
    stream: bool = False


class SpeechRoutes:
    """The handlers that turn text into audio."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles

    async def create(self, request: web.Request) -> web.StreamResponse:
        body = await checked_json(_SpeechRequest, request)
        if body.stream_format == "sse":
            return await stream_events(request, _deltas(self._audio(body)))
        return await stream(request, body.content_type, self._audio(body))

    async def create_as_localai(self, request: web.Request) -> web.StreamResponse:
        body = await checked_json(_LocalAiSpeechRequest, request)
        if body.stream:
            return await stream(request, body.content_type, self._audio(body))
        content = bytearray()
        async with aclosing(self._audio(body)) as parts:
            async for part in parts:
                content += part
        if body.response_format == "wav":
            _write_wav_lengths(content)
        return web.Response(body=content, content_type=body.content_type)

    async def _audio(self, body: _SpeechRequest) -> AsyncGenerator[bytes, None]:
        from nookvox.web.api.encoder import RATE_HZ, Encoder  # FFmpeg takes memory that a satellite seldom needs

        offered = (await self._roles.status("tts")).models
        voice = client.VoiceChoice(
            model_names.chosen_voice(offered, body.voice, body.model), body.language, body.speaker
        )
        encoder, decoder = Encoder(body.response_format, body.speed), None
        with await self._roles.connect("tts") as connection:
            async for source, pcm in client.synthesize(connection, body.input, voice, ANSWER_S):
                decoder = decoder or Decoder(source, RATE_HZ)
                for samples in decoder.decode_by_seconds(pcm):
                    if part := encoder.add(samples):
                        yield part
        if part := (encoder.add(decoder.finish()) if decoder else b"") + encoder.finish():
            yield part


async def _deltas(audio: AsyncGenerator[bytes, None]) -> AsyncGenerator[Message, None]:
    """The audio as OpenAI's server-sent events."""
    async with aclosing(audio):
        async for part in audio:
            yield {"type": "speech.audio.delta", "audio": base64.b64encode(part).decode()}
    yield {"type": "speech.audio.done"}


def _write_wav_lengths(wav: bytearray) -> None:
    """Put the real lengths into the header of a WAV file that was written as a stream, with none."""
    struct.pack_into("<I", wav, 4, len(wav) - 8)
    struct.pack_into("<I", wav, 40, len(wav) - 44)
