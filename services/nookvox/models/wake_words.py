"""Which wake words are installed, and what people call them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel, Field

from nookvox.core.errors import ModelError, missing_module

# These lie beside the words, in packages and in copied folders, but are parts of the front end or tell many phrases.
NOT_WORDS = {"melspectrogram", "embeddingmodel", "silerovad", "timer", "weather"}
_VERSION = re.compile(r"[_-]v[0-9.]+$")


@dataclass(frozen=True)
class WakeWord:
    name: str
    path: Path
    bundled: bool
    asked_as: str | None = None
    own_phrase: str | None = None
    own_threshold: float | None = None

    def called(self, name: str) -> "WakeWord":
        """Home Assistant skips a detection unless it bears exactly the name that was asked for."""
        return replace(self, asked_as=name)

    @property
    def phrase(self) -> str:
        return self.own_phrase or phrase_of(self.name)


class _MicroSettings(BaseModel):
    probability_cutoff: float = Field(gt=0, le=1)
    sliding_window_size: int = Field(ge=1, le=100)


class MicroManifest(BaseModel):
    """The JSON file that comes with a microWakeWord model, in its version 2."""

    wake_word: str
    model: str
    micro: _MicroSettings

    @property
    def file_name(self) -> str:
        """The model lies beside the manifest, even where that gives the address from which it came."""
        return self.model.rpartition("/")[2]


def read_micro_manifest(path: Path) -> MicroManifest:
    try:
        return MicroManifest.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        raise ModelError(f"{path} is not a microWakeWord manifest of version 2. Restore it.") from None


def phrase_of(name: str) -> str:
    """Home Assistant lets only one satellite answer to the same phrase, spelt as its own devices spell it."""
    return re.sub(r"^Ok\b", "Okay", re.sub(r"[_-]+", " ", _VERSION.sub("", name)).title())


def _key(name: str) -> str:
    """The same for "okay_nabu", "ok_nabu_v0.1" and "Okay Nabu"."""
    words = re.findall(r"[^\W_]+", _VERSION.sub("", re.sub(r"\.(tflite|onnx)$", "", name.strip().casefold())))
    return "".join("okay" if word == "ok" else word for word in words)


def package_folder(package: str, extra: str) -> Path:
    """Found without importing it: only workers load native libraries."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModelError(missing_module(ImportError("it is not installed", name=package), extra))
    return Path(spec.origin).parent


def bundled_folder() -> Path:
    return package_folder("pyopen_wakeword", "wake") / "models"


def installed_words(data_dir: Path, folders: Iterable[Path], engine: str = "streaming") -> dict[str, WakeWord]:
    """By name. A user's file replaces a bundled word of the same name."""
    sources = [(folder, False) for folder in [*folders, data_dir / "wake-words"]]
    if engine == "openwakeword":
        sources.append((package_folder("openwakeword", "openwakeword") / "resources" / "models", True))
    sources.append((bundled_folder(), True))
    words: dict[str, WakeWord] = {}
    for folder, bundled in sources:
        micro_files = set()
        for path in sorted(folder.glob("[!.]*.json")):
            try:
                manifest = read_micro_manifest(path)
            except ModelError:
                continue  # some other JSON; if it was meant as a manifest, loading its model will say so
            micro_files.add(manifest.file_name)
            cutoff = manifest.micro.probability_cutoff
            words.setdefault(path.stem, WakeWord(path.stem, path, bundled, None, manifest.wake_word, cutoff))
        for path in sorted(folder.glob("[!.]*")):
            is_model = path.suffix.lower() in (".onnx", ".tflite") and path.name not in micro_files
            if is_model and _key(path.stem) not in NOT_WORDS:
                name = _VERSION.sub("", path.stem) if bundled else path.stem
                words.setdefault(name, WakeWord(name, path, bundled))
    return words


def find_word(name: str, words: Mapping[str, WakeWord]) -> WakeWord:
    """Look a name up. It is never used as a path, so it may come from a client."""
    if name in words:
        return words[name]
    for word in words.values():
        if _key(word.name) == _key(name[:200]):
            return word
    raise ModelError(f'no wake word is called "{name[:100]}". Choose from: {", ".join(sorted(words))}.')
