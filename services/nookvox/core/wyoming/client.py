"""The client's side of Wyoming: requests to any service, ours or another program's."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from wyoming.asr import Transcribe
from wyoming.audio import AudioStop
from wyoming.event import Event
from wyoming.info import Describe
from wyoming.tts import Synthesize, SynthesizeVoice
from wyoming.wake import Detect

from nookvox.core import limits
from nookvox.core.audio.pcm import SPEECH_FORMAT, PcmFormat, Samples, to_pcm
from nookvox.core.errors import PeerError, RefusedError, RequestError
from nookvox.core.tasks import first_of
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.extensions import DescribeFields, DetectFields, TranscribeFields
from nookvox.core.wyoming.wire import Connection

Connector = Callable[[], Awaitable[Connection]]

DESCRIBE_S = 5
SERVICE_KINDS = ("wake", "asr", "tts", "handle", "intent", "mic", "snd")


@dataclass(frozen=True)
class VoiceChoice:
    """The voice that a client asks for. The service chooses whatever is left unset."""

    name: str | None = None
    language: str | None = None
    speaker: str | None = None


async def expect(connection: Connection, *types: str, limit_s: float | None) -> Event:
    """Wait for an event of one of these types. An `error` event or the end of the connection raises PeerError."""
    try:
        async with asyncio.timeout(limit_s):
            while event := await connection.read(None):
                if event.type in types:
                    return event
                if event.type == "error":
                    raise RefusedError(connection.name, event.data.get("text"), event.data.get("code"))
    except TimeoutError:
        raise PeerError(f"{connection.name} did not answer within {limit_s:g} s. Check its log.") from None
    except RequestError as error:
        raise PeerError(f"{connection.name} is not a Wyoming service: {error}") from None
    raise PeerError(f"{connection.name} closed the connection without answering. Check its log.")


async def describe(
    connection: Connection, asked: DescribeFields | None = None, limit_s: float = DESCRIBE_S
) -> dict[str, Any]:
    """Ask a service what it offers, and return the data of its `info` event."""
    await connection.send(asked.add_to(Describe()) if asked else Describe())
    return (await expect(connection, "info", limit_s=limit_s)).data


def offered_kinds(info: dict[str, Any]) -> list[str]:
    """The kinds of service, such as "asr", that an `info` lists."""
    return [kind for kind in ("satellite", *SERVICE_KINDS) if info.get(kind)]


async def at_once(clip: Samples) -> AsyncIterator[Samples]:
    """A whole clip as a stream of audio."""
    yield clip


async def send_audio(connection: Connection, audio: AsyncIterable[Samples], stall_s: float | None = None) -> None:
    """Send speech as `audio-start`, chunks and `audio-stop`."""
    await connection.send(fields.audio_start(SPEECH_FORMAT))
    sent = 0
    async for samples in audio:
        # An empty chunk would end the stream in Home Assistant.
        if len(samples):
            chunk = fields.audio_chunk(SPEECH_FORMAT, to_pcm(samples))
            chunk.timestamp = 1000 * sent // SPEECH_FORMAT.rate
            sent += len(samples)
            await connection.send(chunk, stall_s)
    await connection.send(AudioStop(), stall_s)


async def answer_to_audio(connection: Connection, audio: AsyncIterable[Samples], answer: str, limit_s: float) -> Event:
    """Send audio, and return the first event of the type `answer`. It may come early, or `limit_s` after the end."""

    async def upload() -> Event:
        try:
            # The service reads nothing while it works on earlier audio, which on a slow host can take minutes.
            await send_audio(connection, audio, max(limit_s, limits.STALL_S))
        except PeerError:
            await asyncio.sleep(1)  # the service's own `error` event says more, if it sent one
            raise
        await asyncio.sleep(limit_s)
        raise PeerError(f"{connection.name} did not answer within {limit_s:g} s. Check its log.")

    return await first_of(expect(connection, answer, limit_s=None), upload())


async def transcribe(
    connection: Connection, audio: AsyncIterable[Samples], language: str | None, limit_s: float, turn: str | None = None
) -> tuple[str, str | None]:
    """Send speech, and return its text and language. `turn` is the id of the satellite's turn, for the page."""
    connection.post(TranscribeFields(turn=turn).add_to(Transcribe(language=language)))
    transcript = await answer_to_audio(connection, audio, "transcript", limit_s)
    return fields.required(transcript, "text", str).strip(), language or fields.optional(transcript, "language", str)


async def transcribe_recording(
    connection: Connection, audio: AsyncIterable[Samples], language: str | None, limit_s: float, *, urgent: bool = False
) -> Event:
    """Send a recording, and return the `transcript` event. Our service does not end it at a pause, nor list it."""
    connection.post(TranscribeFields(recording=True, urgent=urgent).add_to(Transcribe(language=language)))
    transcript = await answer_to_audio(connection, audio, "transcript", limit_s)
    transcript.data["text"] = fields.required(transcript, "text", str).strip()
    return transcript


async def transcribe_wake_word(connection: Connection, clip: Samples, phrase: str, language: str | None) -> Event:
    """The transcript of a clip that may end with this wake word. Our service is quick, and shows it to nobody."""
    connection.post(TranscribeFields(recording=True, wake_phrase=phrase).add_to(Transcribe(language=language)))
    return await answer_to_audio(connection, at_once(clip), "transcript", DESCRIBE_S)


async def hears(connection: Connection, word: str, recording: Samples) -> bool:
    """Whether a wake service detects this word in a recording."""
    connection.post(DetectFields(keeps_audio=True).add_to(Detect([word])))
    await send_audio(connection, at_once(np.pad(recording, (0, SPEECH_FORMAT.rate))))  # a model fires after the word
    return (await expect(connection, "detection", "not-detected", limit_s=limits.STALL_S)).type == "detection"


async def synthesize(
    connection: Connection, text: str, voice: VoiceChoice | None, limit_s: float
) -> AsyncIterator[tuple[PcmFormat, bytes]]:
    """Ask for a text to be spoken, and yield each chunk of audio with its format."""
    chosen = SynthesizeVoice(voice.name, voice.language, voice.speaker) if voice and voice != VoiceChoice() else None
    await connection.send(Synthesize(text, chosen))
    while (event := await expect(connection, "audio-chunk", "audio-stop", limit_s=limit_s)).type == "audio-chunk":
        yield fields.audio_format(event), event.payload or b""
