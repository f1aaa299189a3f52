"""Finds the installed wake words, and matches the names that people call them by."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from nookvox.core.errors import ModelError, SettingsError, missing_module
from nookvox.models.micro_manifest import is_meant_as_manifest, read_micro_manifest
from nookvox.models.word_note import WordNote, read_note

# These lie beside the words, in packages and in copied folders, but are parts of the front end or score many phrases.
NOT_WORDS = {"melspectrogram", "embeddingmodel", "silerovad", "timer", "weather"}
STOP_FOLDER = Path(__file__).with_name("stop")
STOP_ROLE = "stop"  # a wake service that hears only the stop words, for a satellite whose wake word is heard elsewhere
_VERSION = re.compile(r"[_-]v[0-9.]+$")


@dataclass(frozen=True)
class WakeWord:
    """One wake word's model. A microWakeWord one has its own phrase and threshold, and one that we trained a note."""

    name: str
    path: Path
    bundled: bool
    asked_as: str | None = None
    own_phrase: str | None = None
    own_threshold: float | None = None
    note: WordNote | None = None

    def called(self, name: str) -> "WakeWord":
        """This word under a client's name for it. Home Assistant skips a detection that bears any other."""
        return replace(self, asked_as=name)

    @property
    def phrase(self) -> str:
        return self.note.phrase if self.note else self.own_phrase or phrase_of(self.name)

    @property
    def language(self) -> str | None:
        """The language of its phrase, which is known for the built-in words and for those that we trained."""
        return self.note.language if self.note else "en" if self.bundled else None

    @property
    def is_only_for_stopping(self) -> bool:
        """Whether it is the built-in "stop", which is not offered as a wake word."""
        return self.path.parent == STOP_FOLDER


def phrase_of(name: str) -> str:
    """A word's spoken phrase, such as "Okay Nabu", spelt as Home Assistant's own devices spell it.

    Home Assistant compares phrases, so that only one satellite answers.
    """
    return re.sub(r"^Ok\b", "Okay", re.sub(r"[_-]+", " ", _VERSION.sub("", name)).title())


def word_key(name: str) -> str:
    """The form in which names are compared. It is the same for "okay_nabu", "ok_nabu_v0.1" and "Okay Nabu"."""
    name = unicodedata.normalize("NFC", name).strip().casefold()
    words = re.findall(r"[^\W_]+", _VERSION.sub("", re.sub(r"\.(tflite|onnx)$", "", name)))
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


def own_folder(data_dir: Path) -> Path:
    """The folder of the words that the user has trained or put there."""
    return data_dir / "wake-words"


def server_folder(data_dir: Path) -> Path:
    """The folder of the words that were fetched from the server that trained them."""
    return own_folder(data_dir) / "server"


def home_assistant_folder(data_dir: Path) -> Path:
    """The folder of the models that were fetched from Home Assistant's custom_wake_words."""
    return own_folder(data_dir) / "home-assistant"


def installed_words(data_dir: Path, folders: Iterable[Path], engine: str = "streaming") -> dict[str, WakeWord]:
    """The user's words and the bundled ones, by name. A user's file replaces a bundled word of its name."""
    in_data_dir = (each(data_dir) for each in (own_folder, home_assistant_folder, server_folder))
    sources = [(folder, False) for folder in [*folders, *in_data_dir]]
    if engine == "openwakeword":
        sources.append((package_folder("openwakeword", "openwakeword") / "resources" / "models", True))
    sources += [(bundled_folder(), True), (STOP_FOLDER, True)]
    words: dict[str, WakeWord] = {}
    for folder, bundled in sources:
        micro_files = set()
        for path in sorted(folder.glob("[!.]*.json")):
            try:
                manifest = read_micro_manifest(path)
            except ModelError:
                if is_meant_as_manifest(path):  # it stays listed, and loading it says what is wrong
                    words.setdefault(path.stem, WakeWord(path.stem, path, bundled))
                continue
            micro_files.add(manifest.file_name)
            phrase, cutoff = " ".join(manifest.wake_word.split()), manifest.micro.probability_cutoff
            words.setdefault(path.stem, WakeWord(path.stem, path, bundled, None, phrase, cutoff))
        for path in sorted(folder.glob("[!.]*")):
            is_model = path.suffix.lower() in (".onnx", ".tflite") and path.name not in micro_files
            note = read_note(path) if is_model else None
            if is_model and (note or word_key(path.stem) not in NOT_WORDS):
                name = _VERSION.sub("", path.stem) if bundled else path.stem
                words.setdefault(name, WakeWord(name, path, bundled, note=note))
    return words


def find_word(name: str, words: Mapping[str, WakeWord]) -> WakeWord:
    """The word of this name, in any usual spelling. The name is never used as a path, so it may be a client's."""
    if name in words:
        return words[name]
    for word in words.values():
        if word_key(word.name) == word_key(name[:200]):
            return word
    offered = sorted(name for name, word in words.items() if not word.is_only_for_stopping)
    raise ModelError(f'no wake word is called "{name[:100]}". Choose from: {", ".join(offered)}.')


def stop_words(names: Iterable[str], words: Mapping[str, WakeWord]) -> list[str]:
    """The names of the installed words for the setting stop_word. A user's own "Stop" replaces the built-in one."""
    own = next((word for word in words.values() if word.phrase == "Stop" and not word.note), None)
    try:
        found = [find_word(name, words) for name in names]
    except ModelError as error:
        raise SettingsError(f"stop_word: {error}") from None
    return list(dict.fromkeys((own if own and word.is_only_for_stopping else word).name for word in found))
