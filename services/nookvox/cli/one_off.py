"""`nookvox transcribe` and `nookvox say`: through a running service, or one that is started for the purpose."""

import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from wyoming.tts import SynthesizeVoice

from nookvox.core.audio.files import read_audio, write_wav
from nookvox.core.audio.pcm import PcmFormat, Samples
from nookvox.core.errors import NookvoxError, RequestError, SoundError
from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming import client
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.server import Server
from nookvox.core.wyoming.wire import connect
from nookvox.hosting.services import build_services, hosted

ANSWER_S = 600  # a voice may have to be downloaded first


@asynccontextmanager
async def _service(settings: Settings, role: str, uri: str | None) -> AsyncIterator[Connector]:
    if uri:
        yield partial(connect, uri, f"the {role} service")
        return
    server = Server((await build_services(settings, [role]))[role])
    async with hosted([server], {}):
        yield server.connect_inside


async def transcribe(settings: Settings, files: Sequence[Path], uri: str | None) -> int:
    """One line for each file. A file that cannot be read does not stop the others."""

    async def audio(file: Path) -> AsyncIterator[Samples]:
        for samples in read_audio(file):
            yield samples

    readable = [file for file in files if _is_readable(file)]
    done = 0
    language = None if settings.asr.language == "auto" else settings.asr.language
    if readable:
        whole_files = settings.model_copy(update={"asr": settings.asr.model_copy(update={"end_silence_seconds": 0})})
        async with _service(whole_files, "asr", uri) as connector:
            for file in readable:
                with await connector() as connection:
                    try:
                        text = await client.transcribe(connection, audio(file), language, ANSWER_S)
                    except NookvoxError as error:
                        print(
                            f"error: {error if isinstance(error, SoundError) else f'{file}: {error}'}", file=sys.stderr
                        )
                        continue
                print(f"{file}: {text}" if len(files) > 1 else text, flush=True)
                done += 1
    return 0 if done == len(files) else 1


def _is_readable(file: Path) -> bool:
    """Known before a model is loaded, or downloaded."""
    try:
        with closing(read_audio(file)) as audio:
            next(audio, None)
    except SoundError as error:
        print(f"error: {error}", file=sys.stderr)
        return False
    return True


async def say(settings: Settings, text: str, output: Path | None, uri: str | None) -> int:
    if not any(character.isalnum() for character in text):
        raise RequestError("the text has no words in it. Give something to say.")
    chosen = settings.tts.model_fields_set
    voice = SynthesizeVoice(settings.tts.voice if "voice" in chosen else None, speaker=settings.tts.speaker)
    async with _service(settings, "tts", uri) as connector:
        with await connector() as connection:
            chunks = client.synthesize(connection, text, voice if uri and voice.to_dict() else None, ANSWER_S)
            if output:
                await save(chunks, output)
            else:
                await _play(settings, chunks)
    return 0


async def save(chunks: AsyncIterator[tuple[PcmFormat, bytes]], output: Path) -> None:
    parts = [chunk async for chunk in chunks]
    write_wav(output, b"".join(pcm for _, pcm in parts), parts[0][0] if parts else PcmFormat(22050))


async def _play(settings: Settings, chunks: AsyncIterator[tuple[PcmFormat, bytes]]) -> None:
    from nookvox.satellite.devices.sound_program import speaker_command
    from nookvox.satellite.playback.speaker import ProgramSpeaker

    speaker = ProgramSpeaker(speaker_command(settings.satellite))
    try:
        await speaker.play(chunks)
    except SoundError as error:
        raise SoundError(f"{error} Or write a file with --output.") from None
    finally:
        await speaker.stop()
