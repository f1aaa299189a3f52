"""Whisper's catalogue: it turns a name, a repository or a user's folder into a folder that CTranslate2 loads."""

import difflib
import hashlib
import json
import re
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nookvox.core.errors import ModelError
from nookvox.models import conversion, hub
from nookvox.models.catalogue import Catalogue, Entry
from nookvox.models.store import CONVERTED, StoredModel

KIND = "whisper"
CONVERTER = "nookvox.models.whisper_converter"


class _Source(NamedTuple):
    """Where a model is published, and about how large its download is."""

    repository: str
    size_mb: int = 0
    revision: str | None = None


_CONVERTED_MB = {"tiny.en": 78, "base.en": 148, "small.en": 486, "medium": 1530, "medium.en": 1530}
_CONVERTED_MB |= dict.fromkeys(("large-v1", "large-v2", "large-v3"), 3090)
_DISTILLED_MB = {"small.en": 336, "medium.en": 792, "large-v2": 1516, "large-v3": 1516}
# OpenAI's own weights are converted here; the others are what faster-whisper uses.
CATALOGUE = {
    "tiny": _Source("openai/whisper-tiny", 154, "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"),
    "base": _Source("openai/whisper-base", 294, "e37978b90ca9030d5170a5c07aadb050351a65bb"),
    "small": _Source("openai/whisper-small", 970, "973afd24965f72e36ca33b3055d56a652f456b4d"),
    **{name: _Source(f"Systran/faster-whisper-{name}", mb) for name, mb in _CONVERTED_MB.items()},
    **{f"distil-{name}": _Source(f"Systran/faster-distil-whisper-{name}", mb) for name, mb in _DISTILLED_MB.items()},
    "distil-large-v3.5": _Source("distil-whisper/distil-large-v3.5-ct2", 1516),
    "large-v3-turbo": _Source("mobiuslabsgmbh/faster-whisper-large-v3-turbo", 1622),
}
ALIASES = {"large": "large-v3", "turbo": "large-v3-turbo"}

CONVERTED_FILES = ("model.bin", "config.json", "tokenizer.json", "vocabulary.*")
ORIGINAL_FILES = (
    *("model.safetensors", "model-*-of-*.safetensors"),
    *("config.json", "generation_config.json", "tokenizer.json", "vocab.json", "added_tokens.json"),
)


def canonical_name(model: str) -> str | None:
    """The catalogue name or repository that `model` means, if it means one."""
    # Quantising happens on loading, so wyoming-faster-whisper's "base-int8" is plain base.
    name = model.lower().removesuffix("-int8")
    name = ALIASES.get(name, name)
    if name in CATALOGUE:
        return name
    return model if re.fullmatch(r"\w[\w.-]*/[\w.-]+", model, re.ASCII) else None


def ensure_whisper(model: str, data_dir: Path, *, thorough: bool = False) -> Path:
    """The folder of a model in CTranslate2's format, downloaded and converted if need be."""
    if Path(model).is_absolute():
        return _from_folder(Path(model), data_dir)
    name = canonical_name(model)
    if name is None:
        guesses = difflib.get_close_matches(model.lower(), [*CATALOGUE, *ALIASES], n=1)
        hint = f"Did you mean {guesses[0]}? " if guesses else ""
        raise ModelError(
            f'no Whisper model is called "{model}". {hint}'
            "Give a name from `nookvox models list --all`, a Hugging Face repository, or a folder."
        )
    source = CATALOGUE.get(name, _Source(name))
    return StoredModel(data_dir, KIND, name).ensure(partial(_fetch, source), thorough=thorough)


class WhisperModels(Catalogue):
    """Whisper's models. A user names one of the catalogue, a Hugging Face repository or a folder."""

    kind = label = KIND
    role = "asr"

    def published(self) -> list[Entry]:
        return [Entry(name, source.size_mb * 10**6) for name, source in CATALOGUE.items()]

    def names(self) -> list[str]:
        return [*CATALOGUE, *ALIASES]

    def stored_name(self, name: str) -> str | None:
        return canonical_name(name)

    def recognises(self, name: str) -> bool:
        return super().recognises(name) or Path(name).is_absolute()

    def ensure(self, name: str, *, thorough: bool = False) -> Path:
        return ensure_whisper(name, self.settings.data_dir, thorough=thorough)

    def download_bytes(self, name: str) -> int:
        return sum(file.size_bytes for file in _wanted_files(CATALOGUE[name])[1])


def _wanted_files(source: _Source) -> tuple[str, list[hub.RemoteFile], bool]:
    """A repository's commit, the files to fetch from it, and whether they are converted already."""
    commit, files = hub.list_files(source.repository, source.revision)
    converted = any(file.path == "model.bin" for file in files)
    patterns = CONVERTED_FILES if converted else ORIGINAL_FILES
    wanted = [file for file in files if any(fnmatch(file.path, pattern) for pattern in patterns)]
    if not converted and not any(file.path.endswith(".safetensors") for file in wanted):
        raise _no_weights(source.repository)
    return commit, wanted, converted


def _fetch(source: _Source, folder: Path, scratch: Path) -> str:
    repository = source.repository
    commit, wanted, converted = _wanted_files(source)
    # The small files come first, and show whether this is a Whisper model at all.
    for path in hub.download(repository, commit, wanted, scratch):
        if converted:
            path.rename(folder / path.name)
        elif path.name == "config.json" and _read_json(path).get("model_type") != "whisper":
            raise ModelError(f"{repository} is not a Whisper model. Choose one from `nookvox models list --all`.")
    if not converted:
        conversion.convert(CONVERTER, scratch, folder, repository)
    return f"{repository}@{commit}"


def _from_folder(folder: Path, data_dir: Path) -> Path:
    """A user's folder if it is converted already, and otherwise a converted copy. Their files are only read."""
    if not folder.is_dir():
        raise ModelError(f"{folder} is not a folder. Give the folder that holds model.bin or model.safetensors.")
    _read_json(folder / "config.json")
    if (folder / "model.bin").exists():
        return folder
    files = sorted(file for pattern in ORIGINAL_FILES for file in folder.glob(pattern))
    if not any(file.suffix == ".safetensors" for file in files):
        raise _no_weights(str(folder))

    def convert(into: Path, _scratch: Path) -> str:
        conversion.convert(CONVERTER, folder, into, str(folder))
        return str(folder)

    stamp = repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    return StoredModel(data_dir, KIND, f"{CONVERTED}{hashlib.sha256(stamp.encode()).hexdigest()[:12]}").ensure(convert)


def _read_json(path: Path) -> dict[str, object]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not a JSON object"
        raise ModelError(f"{path}: {cause}. Restore it from where the model came.") from None


def _no_weights(where: str) -> ModelError:
    return ModelError(
        f"{where} has neither model.bin nor model.safetensors. "
        "Save the model as safetensors, or convert it with ct2-transformers-converter."
    )
