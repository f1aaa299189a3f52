"""Transcribes an uploaded file, as one text or as timed segments."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterator

import numpy as np

from nookvox.core import limits
from nookvox.core.audio.files import decode_audio
from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.core.errors import RequestError
from nookvox.core.transcripts import separator
from nookvox.core.wyoming import client, fields
from nookvox.core.wyoming.client import Connector
from nookvox.web.api.segmentation import PauseSplitter, Piece
from nookvox.web.api.subtitles import Segment
from nookvox.web.api.uploads import Upload

# The formats that uploads may have. FFmpeg knows hundreds more, and each is a parser that a hostile file could reach.
CONTAINERS = "wav,w64,aiff,caf,flac,mp3,aac,ogg,mov,matroska,mpeg,amr,asf"
ANSWER_S = 300
COUNTING_STEP_S = 30


class Recognition:
    """The transcription of one upload. `language` and `duration_s` are filled in as it proceeds."""

    def __init__(self, asr: Connector, upload: Upload, language: str | None) -> None:
        self._asr = asr
        self._upload = upload
        self.language = language
        self.duration_s = 0.0

    @property
    def space(self) -> str:
        """The text that goes between two segments in this language."""
        return separator(self.language)

    async def whole(self) -> str:
        """Transcribe the recording in one request."""
        await self._measure()
        return await self._transcribe(self._decode(1))

    async def segments(self) -> AsyncGenerator[Segment, None]:
        """Cut the recording at its pauses, and transcribe each piece."""

        async def audio(piece: Piece) -> AsyncIterator[Samples]:
            yield piece.samples

        await self._measure()
        async for piece in self._pieces():
            if text := await self._transcribe(audio(piece)):
                yield Segment(round(piece.start_s, 3), round(piece.end_s, 3), text)

    async def _transcribe(self, audio: AsyncIterable[Samples]) -> str:
        # Other programs' services take one request on a connection.
        with await self._asr() as connection:
            transcript = await client.transcribe_recording(connection, audio, self.language, ANSWER_S)
        text: str = transcript.data["text"]
        if text:
            self.language = fields.optional(transcript, "language", str) or self.language
        return text

    async def _pieces(self) -> AsyncIterator[Piece]:
        from nookvox.core.audio.vad import VoiceDetector

        detector, splitter = VoiceDetector(), PauseSplitter()
        async for samples in self._decode(1):
            for piece in splitter.add(samples, await asyncio.to_thread(detector.hear, samples)):
                yield piece
        for piece in splitter.finish():
            yield piece

    async def _measure(self) -> None:
        """Find the duration by decoding the file without keeping it, and refuse one that is too long.

        A small file can hold hours, and its header can be wrong. This comes before the request, because on a slow host
        it outlasts the service's wait for the first audio.
        """
        async for samples in self._decode(COUNTING_STEP_S):
            self.duration_s += len(samples) / SPEECH_RATE_HZ
            if self.duration_s > limits.MAX_AUDIO_S:
                minutes = limits.MAX_AUDIO_S // 60
                raise RequestError(f"the audio is over the limit of {minutes} minutes. Send it in parts.")

    async def _decode(self, step_s: int) -> AsyncIterator[Samples]:
        self._upload.file.seek(0)
        frames = decode_audio(self._upload.file, self._upload.name, format_whitelist=CONTAINERS)
        while len(samples := await asyncio.to_thread(_take, frames, step_s * SPEECH_RATE_HZ)):
            yield samples


def _take(frames: Iterator[Samples], at_least: int) -> Samples:
    taken, length = [NO_SAMPLES], 0
    while length < at_least and (frame := next(frames, None)) is not None:
        taken.append(frame)
        length += len(frame)
    return np.nan_to_num(np.concatenate(taken))
