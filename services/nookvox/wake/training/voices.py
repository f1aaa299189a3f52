"""Chooses and downloads the Piper voices that speak a wake word's examples."""

import logging
from pathlib import Path

from nookvox.core.errors import ModelError
from nookvox.models.piper_voices import catalogue, ensure_voice

_log = logging.getLogger(__name__)

# Their recordings are in the public domain. Given another language's phonemes, they speak it with an accent.
ENGLISH = tuple(f"en_US-{name}-medium" for name in ("ljspeech", "bryce", "kristin", "john", "norman"))
MAX_NATIVE = 3


def training_voices(language: str, data_dir: Path) -> tuple[list[Path], tuple[str, ...]]:
    """The voices' files, and a warning if the language's own are missing. This blocks while it downloads."""
    published = catalogue()
    own = (each for each in published.values() if each.language.split("_")[0] == language != "en")
    native = sorted((each for each in own if each.name.endswith("-medium")), key=lambda each: -len(each.speakers))
    files, cause = [], "Piper has none"
    for voice in native[:MAX_NATIVE]:
        try:
            files.append(ensure_voice(voice, data_dir))
        except ModelError as error:
            _log.debug("%s", error)
            cause = str(error).rstrip(".")
    warning = f'There is no voice for "{language}" ({cause}), so the examples have an English accent.'
    warnings = () if files or language == "en" else (warning,)
    return files + [ensure_voice(published[name], data_dir) for name in ENGLISH[: len(ENGLISH) - len(files)]], warnings
