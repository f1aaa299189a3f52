"""Finds the models that wyoming-faster-whisper and wyoming-piper downloaded, so that they are not fetched again."""

import os
from collections.abc import Sequence
from pathlib import Path

from nookvox.core.settings.schema import Settings


def with_legacy_models(settings: Settings, role: str, folders: Sequence[Path]) -> Settings:
    """The settings, changed to use the voices or the Whisper model that an older program left in these folders."""
    expanded = (Path(os.path.expanduser(folder)) for folder in folders)  # noqa: PTH111  # Path's own can raise
    folders = [folder.absolute() for folder in expanded if folder.is_dir()]
    if role == "tts":
        update = {"custom_voice_dir": [*settings.tts.custom_voice_dir, *folders]}
        return settings.model_copy(update={"tts": settings.tts.model_copy(update=update)})
    if role == "asr" and (model := _legacy_whisper(settings.asr.model, folders)):
        return settings.model_copy(update={"asr": settings.asr.model_copy(update={"model": str(model)})})
    return settings


def _legacy_whisper(model: str, folders: Sequence[Path]) -> Path | None:
    """The folder of this model, in Hugging Face's cache layout or, from early versions, under the model's name."""
    if Path(model).is_absolute():
        return None
    names = ["base-int8", "tiny-int8", "small"] if model == "auto" else [model, f"{model}-int8"]
    for name in names:
        endings = (
            name.replace("/", "--"),
            f"faster-whisper-{name}",
            f"faster-{name.replace('distil-', 'distil-whisper-')}",
        )
        for folder in folders:
            cached = [
                each for each in folder.glob("models--*") if each.name.endswith(tuple(f"--{end}" for end in endings))
            ]
            for candidate in [folder / name, *(snapshot for each in cached for snapshot in each.glob("snapshots/*"))]:
                if (candidate / "model.bin").exists():
                    return candidate
    return None
