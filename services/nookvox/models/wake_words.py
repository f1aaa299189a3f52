"""Finds the installed wake words, and matches the names that people call them by."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel, Field

from nookvox.core.errors import ModelError, missing_module

# These lie beside the words, in packages and in copied folders, but are parts of the front end or score many phrases.
NOT_WORDS = {"melspectrogram", "embeddingmodel", "silerovad", "timer", "weather"}
_VERSION = re.compile(r"[_-]v[0-9.]+$")


@dataclass(frozen=True)
class WakeWord:
    """One wake word's model. `own_phrase` and `own_threshold` come from a microWakeWord manifest."""

    name: str
    path: Path
    bundled: bool
    asked_as: str | None = None
    own_phrase: str | None = None
    own_threshold: float | None = None

    def called(self, name: str) -> "WakeWord":
        """This word under a client's name for it. Home Assistant skips a detection that bears any other."""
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
        """The model's file name. It lies beside the manifest, even where that gives a web address."""
        return self.model.rpartition("/")[2]


def read_micro_manifest(path: Path) -> MicroManifest:
    try:
        return MicroManifest.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        raise ModelError(f"{path} is not a microWakeWord manifest of version 2. Restore it.") from None


def phrase_of(name: str) -> str:
    """A word's spoken phrase, such as "Okay Nabu", spelt as Home Assistant's own devices spell it.

    Home Assistant compares phrases, so that only one satellite answers.
    """
    return re.sub(r"^Ok\b", "Okay", re.sub(r"[_-]+", " ", _VERSION.sub("", name)).title())


def word_key(name: str) -> str:
    """The form in which names are compared. It is the same for "okay_nabu", "ok_nabu_v0.1" and "Okay Nabu"."""
    words = re.findall(r"[^\W_]+", _VERSION.sub("", re.sub(r"\.(tflite|onnx)$", "", name.strip().casefold())))
    return "".join("okay" if word == "ok" else word for word in words)


def package_folder(package: str, extra: str) -> Path:
    """The folder of an installed package, found without importing it: only workers load native libraries."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModelError(missing_module(ImportError("it is not installed", name=package), extra))
    return Path(spec.origin).parent


def bundled_folder() -> Path:
    """The folder of the models that come with pyopen-wakeword."""
    return package_folder("pyopen_wakeword", "wake") / "models"


def home_assistant_folder(data_dir: Path) -> Path:
    """The folder of the models that were fetched from Home Assistant's custom_wake_words."""
    return data_dir / "wake-words" / "home-assistant"


def installed_words(data_dir: Path, folders: Iterable[Path], engine: str = "streaming") -> dict[str, WakeWord]:
    """The user's words and the bundled ones, by name. A user's file replaces a bundled word of its name."""
    sources = [(folder, False) for folder in [*folders, data_dir / "wake-words", home_assistant_folder(data_dir)]]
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
            if is_model and word_key(path.stem) not in NOT_WORDS:
                name = _VERSION.sub("", path.stem) if bundled else path.stem
                words.setdefault(name, WakeWord(name, path, bundled))
    return words


def find_word(name: str, words: Mapping[str, WakeWord]) -> WakeWord:
    """The word of this name, in any usual spelling. The name is never used as a path, so it may be a client's."""
    if name in words:
        return words[name]
    for word in words.values():
        if word_key(word.name) == word_key(name[:200]):
            return word
    raise ModelError(f'no wake word is called "{name[:100]}". Choose from: {", ".join(sorted(words))}.')
