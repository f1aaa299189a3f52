"""`nookvox train`: make a wake word from a typed phrase."""

import argparse
import asyncio
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from nookvox.core.audio.files import read_audio
from nookvox.core.errors import RequestError
from nookvox.core.settings.schema import Settings
from nookvox.hosting.services import needs_extra, word_trainer
from nookvox.models.training import MAX_RECORDINGS, Progress, Recording, TrainingRequest, note_for

BAR = "{desc:<18} {percentage:3.0f}%|{bar}| {elapsed}"
AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".webm")


async def train(settings: Settings, arguments: argparse.Namespace) -> int:
    with needs_extra("train"):
        from tqdm import tqdm
    note = note_for(" ".join(arguments.phrase), arguments.language, arguments.sounds_like)
    request = TrainingRequest(note, _read(arguments.recordings), _read(arguments.mistakes), arguments.replace)
    trainer = word_trainer(settings)
    trainer.check(request)
    # Like Ctrl-C, SIGTERM lets a file that is being written be finished.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, signal.raise_signal, signal.SIGINT)
    shown = Progress("")

    def show(progress: Progress) -> None:
        nonlocal shown
        for warning in progress.warnings:
            if warning not in shown.warnings:
                bar.write(f"warning: {warning}", file=sys.stderr)
        if arguments.sample and progress.sample and not shown.sample:
            try:
                arguments.sample.write_bytes(progress.sample)
            except OSError as error:
                raise RequestError(f"{arguments.sample}: {error.strerror}. Choose another --sample.") from None
            bar.write(f"{arguments.sample} has the phrase as the voices say it.", file=sys.stderr)
        shown, bar.n = progress, progress.share
        bar.set_description_str(progress.stage)

    with tqdm(total=1, bar_format=BAR, leave=False) as bar:
        word = await trainer.train(request, show)
    print(f"{word.name} is in {word.path}")
    print(word.expectation)
    print(f"Choose it on the satellite's device page, or with `nookvox ctl wake-words {word.name}`.")
    return 0


def _read(paths: Sequence[Path]) -> list[Recording]:
    """The recordings in these files and folders. One more than the limit is enough for the request to refuse them."""
    recordings = []
    for file in [file for path in paths for file in _files(path)][: MAX_RECORDINGS + 1]:
        with closing(read_audio(file)) as pieces:
            recordings.append(Recording.of(str(file), pieces))
    return recordings


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() in AUDIO_SUFFIXES]:
        return files
    raise RequestError(f"{path}: there is no recording in this folder. Give WAV, FLAC, MP3, Ogg or M4A files.")
