"""`nookvox transcribe`: print the words in recordings."""

import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import closing
from pathlib import Path

from nookvox.core.audio.files import read_audio
from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import NookvoxError, SoundError
from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming import client
from nookvox.hosting.on_demand import reach_service

ANSWER_S = 600  # for a long recording on a slow host


async def transcribe(settings: Settings, files: Sequence[Path], uri: str | None) -> int:
    """Print one line for each file. A file that cannot be read does not stop the others."""

    async def audio(file: Path) -> AsyncIterator[Samples]:
        for samples in read_audio(file):
            yield samples

    readable = [file for file in files if _is_readable(file)]
    done = 0
    language = None if settings.asr.language == "auto" else settings.asr.language
    if readable:
        whole_files = settings.model_copy(update={"asr": settings.asr.model_copy(update={"end_silence_seconds": 0})})
        async with reach_service(whole_files, "asr", uri) as connector:
            for file in readable:
                with await connector() as connection:
                    try:
                        text, _ = await client.transcribe(connection, audio(file), language, ANSWER_S)
                    except NookvoxError as error:
                        print(
                            f"error: {error if isinstance(error, SoundError) else f'{file}: {error}'}", file=sys.stderr
                        )
                        continue
                print(f"{file}: {text}" if len(files) > 1 else text, flush=True)
                done += 1
    return 0 if done == len(files) else 1


def _is_readable(file: Path) -> bool:
    """Try a file's beginning and report a failure, so that no model is loaded or downloaded in vain."""
    try:
        with closing(read_audio(file)) as audio:
            next(audio, None)
    except SoundError as error:
        print(f"error: {error}", file=sys.stderr)
        return False
    return True
