"""Piper voices: the published catalogue, and users' own."""

import difflib
import json
import logging
from collections.abc import Iterable
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nookvox.core.errors import ModelError
from nookvox.core.settings.schema import Settings
from nookvox.core.warn_once import WarnOnce
from nookvox.models import hub
from nookvox.models.catalogue import Entry
from nookvox.models.piper_config import phoneme_type, why_silent
from nookvox.models.store import StoredModel
from nookvox.models.voices import Voice, VoiceCatalogue

_log = logging.getLogger(__name__)

KIND = "piper"
REPOSITORY = "rhasspy/piper-voices"
MAX_SPEAKERS = 10_000  # all of them go into every `info` event


@cache
def catalogue() -> dict[str, Voice]:
    """The published voices that can speak here, by name."""
    return {name: voice for name, voice in _published().items() if not voice.why_silent}


@cache
def _published() -> dict[str, Voice]:
    """All published voices, by name. The list ships with nookvox, and script/update-voices renews it."""
    listing = json.loads(files(__package__).joinpath("voices.json").read_bytes())
    return {
        entry["name"]: Voice(
            entry["name"],
            entry["language"],
            entry["description"],
            tuple(entry["speakers"]),
            tuple(entry["aliases"]),
            tuple(hub.RemoteFile(path, size, "md5", md5) for path, size, md5 in entry["files"]),
            listing["revision"],
            why_silent=why_silent(phoneme_type(entry.get("phoneme_type"))),
        )
        for entry in listing["voices"]
    }


class _Strict(BaseModel):
    """A part of a voice's config. Types must match exactly, since Piper reads the file itself and converts none."""

    model_config = ConfigDict(strict=True)


class _Audio(_Strict):
    sample_rate: int = Field(ge=8000, le=192000)


class _Espeak(_Strict):
    voice: str


class _Language(_Strict):
    code: str | None = None


class VoiceConfig(_Strict):
    """The fields of NAME.onnx.json that Piper cannot do without, and those that clients are told of."""

    audio: _Audio
    espeak: _Espeak
    num_symbols: int
    num_speakers: int = Field(le=MAX_SPEAKERS)
    phoneme_id_map: dict[str, list[int]] = Field(min_length=1)
    phoneme_type: str | None = None
    speaker_id_map: dict[str, int] = {}
    language: _Language | None = None


def own_voice(model: Path) -> Voice:
    """Read a user's voice from the config beside its model. It is named after its file, whatever the config says."""
    config_path = model.with_name(model.name + ".json")
    try:
        if not model.is_file():
            raise ValueError(f"{model} is not a file")
        content = config_path.read_text(encoding="utf-8-sig")
        if not content.strip():
            raise ValueError(f"{config_path} is empty")
        config = VoiceConfig.model_validate_json(content)
    except ValidationError as error:
        detail = error.errors()[0]
        cause = f"{config_path} is not a Piper config ({' '.join([*map(str, detail['loc']), detail['msg']])})"
    except UnicodeDecodeError:
        cause = f"{config_path} is not UTF-8 text"
    except OSError as error:
        cause = f"{config_path}: {error.strerror}"
    except ValueError as error:
        cause = str(error)
    else:
        names = {number: name for name, number in config.speaker_id_map.items()}
        speakers = tuple(names.get(number, str(number)) for number in range(config.num_speakers))
        language = (config.language and config.language.code) or config.espeak.voice
        silent = why_silent(phoneme_type(config.phoneme_type))
        speakers = speakers if len(speakers) > 1 else ()
        return _able_to_speak(Voice(model.stem, language, model.stem, speakers, own_file=model, why_silent=silent))
    raise ModelError(f'voice "{model.stem}": {cause}. Restore it, or choose a voice from `nookvox models list --all`.')


def _able_to_speak(voice: Voice) -> Voice:
    """The voice, or a ModelError that says why it cannot speak and names one of its language that can."""
    if not voice.why_silent:
        return voice
    other = next((name for name, other in catalogue().items() if other.language == voice.language), None)
    choice = f"{other}, or another voice" if other else "a voice"
    raise ModelError(
        f'voice "{voice.name}" cannot speak: {voice.why_silent}. Choose {choice} from `nookvox models list --all`.'
    )


def own_voice_files(data_dir: Path, folders: Iterable[Path]) -> dict[str, Path]:
    """The user's .onnx files, by the voice's name. An earlier folder wins over a later one."""
    found: dict[str, Path] = {}
    for folder in [*folders, data_dir / "voices"]:
        for model in sorted(folder.glob("[!.]*.onnx")):
            found.setdefault(model.stem, model)
    return found


def _folded(name: str) -> str:
    return name.strip().casefold().replace("_", "-")


def find_voice(name: str, own_files: dict[str, Path]) -> Voice:
    """The voice of this name or alias. The name is never used as a path, so it may come from a client."""
    if name in own_files:
        return own_voice(own_files[name])
    for own_name, model in own_files.items():
        if _folded(own_name) == _folded(name):
            return own_voice(model)
    for voice in _published().values():
        if _folded(name) in map(_folded, (voice.name, *voice.aliases)):
            return _able_to_speak(voice)
    guesses = difflib.get_close_matches(name[:100], [*own_files, *catalogue()], n=1)
    hint = f"Did you mean {guesses[0]}? " if guesses else ""
    raise ModelError(f'no voice is called "{name[:100]}". {hint}`nookvox models list --all` shows them.')


def ensure_voice(voice: Voice, data_dir: Path, *, thorough: bool = False) -> Path:
    """The voice's .onnx file, downloaded if need be."""
    if voice.own_file:
        return voice.own_file
    return (
        StoredModel(data_dir, KIND, voice.name).ensure(partial(_fetch, voice), thorough=thorough) / f"{voice.name}.onnx"
    )


def _fetch(voice: Voice, folder: Path, scratch: Path) -> str:
    for path in hub.download(REPOSITORY, voice.revision, voice.downloads, scratch, f"the voice {voice.name}"):
        path.rename(folder / path.name)
    return f"{REPOSITORY}@{voice.revision}"


class PiperVoices(VoiceCatalogue):
    """Piper's published voices, and the user's own, which hide a published one of the same name."""

    kind = KIND

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        given = Path(settings.tts.voice)
        self._given_file = {given.stem: given} if given.is_absolute() else {}  # --voice may name a file
        self._damaged_voices = WarnOnce(_log)

    def default(self) -> Voice:
        return self.find(next(iter(self._given_file), self.settings.tts.voice))

    def voices(self) -> list[Voice]:
        own = {}
        for name, model in self._own_files().items():
            try:
                own[name] = own_voice(model)
            except ModelError as error:
                self._damaged_voices.warn(error)
        return [*own.values(), *(voice for name, voice in catalogue().items() if name not in own)]

    def find(self, name: str) -> Voice:
        return find_voice(name, self._own_files())

    def model_file(self, voice: Voice) -> Path:
        return ensure_voice(voice, self.settings.data_dir)

    def published(self) -> list[Entry]:
        return [
            Entry(name, voice.size_bytes, voice.language, len(voice.speakers)) for name, voice in catalogue().items()
        ]

    def own(self) -> list[Entry]:
        entries = []
        for name, model in own_voice_files(self.settings.data_dir, self.settings.tts.custom_voice_dir).items():
            try:
                entries.append(Entry(name, language=own_voice(model).language, own_file=model))
            except ModelError as error:
                entries.append(Entry(name, own_file=model, problem=str(error)))
        return entries

    def names(self) -> list[str]:
        return [*super().names(), *(alias for voice in catalogue().values() for alias in voice.aliases)]

    def stored_name(self, name: str) -> str | None:
        try:
            voice = self.find(name)
        except ModelError:
            return None
        return None if voice.own_file else voice.name

    def ensure(self, name: str, *, thorough: bool = False) -> Path:
        return ensure_voice(self.find(name), self.settings.data_dir, thorough=thorough).parent

    def _own_files(self) -> dict[str, Path]:
        return own_voice_files(self.settings.data_dir, self.settings.tts.custom_voice_dir) | self._given_file
