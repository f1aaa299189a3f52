"""`nookvox say`: speak a text, on the speaker or into a file."""

from collections.abc import AsyncIterator
from pathlib import Path

from nookvox.core.audio.files import write_wav
from nookvox.core.audio.pcm import PcmFormat
from nookvox.core.errors import RequestError, SoundError
from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming import client
from nookvox.hosting.on_demand import reach_service

ANSWER_S = 600  # a voice may have to be downloaded first


async def say(settings: Settings, text: str, output: Path | None, uri: str | None) -> int:
    if not any(character.isalnum() for character in text):
        raise RequestError("the text has no words in it. Give something to say.")
    chosen = settings.tts.model_fields_set
    voice = client.VoiceChoice(settings.tts.voice if "voice" in chosen else None, speaker=settings.tts.speaker)
    async with reach_service(settings, "tts", uri) as connector:
        with await connector() as connection:
            chunks = client.synthesize(connection, text, voice if uri else None, ANSWER_S)
            if output:
                await _save(chunks, output)
            else:
                await _play(settings, chunks)
    return 0


async def _save(chunks: AsyncIterator[tuple[PcmFormat, bytes]], output: Path) -> None:
    parts = [chunk async for chunk in chunks]
    write_wav(output, b"".join(pcm for _, pcm in parts), parts[0][0] if parts else PcmFormat(22050))


async def _play(settings: Settings, chunks: AsyncIterator[tuple[PcmFormat, bytes]]) -> None:
    from nookvox.satellite.devices.sound_program import speaker_command
    from nookvox.satellite.playback.speaker import play_once

    try:
        await play_once(speaker_command(settings.satellite), chunks)
    except SoundError as error:
        raise SoundError(f"{error} Or write a file with --output.") from None
