"""POST /v1/audio/transcriptions."""

import zlib
from collections.abc import AsyncGenerator
from dataclasses import asdict
from functools import partial
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field

from nookvox.web.api import model_names, subtitles
from nookvox.web.api.recognition import Recognition
from nookvox.web.api.uploads import Uploads
from nookvox.web.errors import ApiError, checked
from nookvox.web.roles import Roles
from nookvox.web.streaming import Message, stream_events

SEEK_STEPS_PER_S = 100


class _Form(BaseModel):
    """The fields of a request for a transcription. OpenAI's others, such as `prompt`, are ignored."""

    model: str = Field(default="", max_length=200)
    language: str | None = Field(default=None, max_length=40)
    response_format: Literal["json", "text", "verbose_json", "srt", "vtt"] = "json"
    stream: bool = False


class TranscriptionRoutes:
    """The handlers that turn an uploaded recording into text."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._asr = partial(roles.connect, "asr")
        self._uploads = Uploads()

    async def create(self, request: web.Request) -> web.StreamResponse:
        async with self._uploads.receive(request) as upload:
            form = checked(_Form, {name: value for name, value in upload.fields.items() if value})
            await model_names.check_whisper(form.model, self._roles)
            recognition = Recognition(self._asr, upload, form.language)
            if form.response_format in ("json", "text"):
                if form.stream:
                    return await stream_events(request, _deltas(recognition))
                text = await recognition.whole()
                is_json = form.response_format == "json"
                return web.json_response({"text": text}) if is_json else web.Response(text=text + "\n")
            if form.stream:
                raise ApiError(400, "bad_request", "stream: only the formats json and text can be streamed.", "stream")
            return await _timed(recognition, form.response_format)

    async def create_for_page(self, request: web.Request) -> web.Response:
        """Transcribe for the page, which also shows the language and the length."""
        async with self._uploads.receive(request) as upload:
            recognition = Recognition(self._asr, upload, None)
            text = await recognition.whole()
        facts = {"unrepaired": None, "language": recognition.language}  # a released key; uploads are never repaired
        return web.json_response({"text": text, "duration_s": recognition.duration_s, **facts})


async def _deltas(recognition: Recognition) -> AsyncGenerator[Message, None]:
    """The transcript as OpenAI's server-sent events."""
    text = ""
    async for segment in recognition.segments():
        delta = recognition.space * bool(text) + segment.text
        text += delta
        yield {"type": "transcript.text.delta", "delta": delta}
    yield {"type": "transcript.text.done", "text": text}


async def _timed(recognition: Recognition, response_format: str) -> web.Response:
    """The response in one of the formats that have times."""
    segments = [segment async for segment in recognition.segments()]
    if response_format == "srt":
        return web.Response(text=subtitles.srt(segments))
    if response_format == "vtt":
        return web.Response(text=subtitles.vtt(segments), content_type="text/vtt")
    return web.json_response(
        {
            "task": "transcribe",
            "language": recognition.language or "",
            "duration": round(recognition.duration_s, 3),
            "text": recognition.space.join(segment.text for segment in segments),
            "segments": [_verbose_segment(number, segment) for number, segment in enumerate(segments)],
        }
    )


def _verbose_segment(number: int, segment: subtitles.Segment) -> Message:
    """A segment with every field that OpenAI's clients require."""
    text = segment.text.encode(errors="replace")
    # Wyoming carries none of these. With these values, a client that drops doubtful segments keeps ours.
    unknown = {"tokens": [], "temperature": 0.0, "avg_logprob": 0.0, "no_speech_prob": 0.0}
    return {
        "id": number,
        "seek": round(segment.start * SEEK_STEPS_PER_S),
        **asdict(segment),
        "compression_ratio": len(text) / len(zlib.compress(text)),
        **unknown,
    }
