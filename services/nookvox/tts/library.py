"""The voices that this service offers, and which of them a request means."""

import logging
from pathlib import Path

from nookvox.core.errors import ModelError, SettingsError
from nookvox.core.settings.schema import Settings
from nookvox.core.warn_once import WarnOnce
from nookvox.models import piper_voices as voices
from nookvox.models.store import StoredModel
from nookvox.models.piper_voices import Voice
from nookvox.tts.contract import Speaker

_log = logging.getLogger(__name__)


class VoiceLibrary:
    def __init__(self, settings: Settings) -> None:
        self._data_dir = settings.data_dir
        self._settings = settings.tts
        self._damaged_voices = WarnOnce(_log)
        for folder in self._settings.custom_voice_dir:
            if not folder.is_dir():
                raise SettingsError(f"custom_voice_dir: {folder} is not a folder. Create it, or correct the setting.")
        given = Path(self._settings.voice)
        self._given_file = {given.stem: given} if given.is_absolute() else {}
        self.default = voices.find_voice(given.stem if self._given_file else self._settings.voice, self._own_files())
        _speaker_number(self.default, self._settings.speaker)

    def offered(self) -> list[Voice]:
        """The default first. The folders are read anew, so that a voice dropped in appears without a restart."""
        own = {}
        for name, model in self._own_files().items():
            try:
                own[name] = voices.own_voice(model)
            except ModelError as error:
                self._damaged_voices.warn(error)
        rest = own | {name: voice for name, voice in voices.catalogue().items() if name not in own}
        return [self.default, *(voice for name, voice in rest.items() if name != self.default.name)]

    def speaker(self, name: str | None = None, language: str | None = None, speaker: str | None = None) -> Speaker:
        """Blocks while a voice downloads."""
        if name:
            voice = voices.find_voice(name, self._own_files())
        else:
            voice = self._for_language(language) if language else self.default
        if speaker is None and voice.name == self.default.name:
            speaker = self._settings.speaker
        number = _speaker_number(voice, speaker)
        model = voices.ensure_voice(voice, self._data_dir)
        try:
            return Speaker(model, model.stat().st_mtime_ns, number, voice.language)
        except OSError as error:
            raise ModelError(f'voice "{voice.name}": {model}: {error.strerror}. Restore it.') from None

    def _own_files(self) -> dict[str, Path]:
        return voices.own_voice_files(self._data_dir, self._settings.custom_voice_dir) | self._given_file

    def _for_language(self, language: str) -> Voice:
        """The default if it speaks the language; else one that is at hand, of the right region, of medium size."""
        code = _code(language)
        family = code.partition("_")[0]
        fitting = [voice for voice in self.offered() if _code(voice.language).partition("_")[0] == family]
        if not fitting:
            raise ModelError(f'no voice speaks "{language[:40]}". `nookvox models list --all` shows the voices.')

        def merit(voice: Voice) -> tuple[bool, ...]:
            at_hand = bool(voice.own_file) or StoredModel(self._data_dir, voices.KIND, voice.name).folder.exists()
            in_region = _code(voice.language) in (code, f"{code}_{code}")
            return voice is self.default, at_hand, in_region, not voice.speakers, voice.name.endswith("-medium")

        return max(fitting, key=merit)


def _code(language: str) -> str:
    return language.strip().lower().replace("-", "_")


def _speaker_number(voice: Voice, speaker: str | None) -> int | None:
    """A name goes before a number: some voices name their speakers with digits."""
    if not speaker or not voice.speakers:
        return None
    names = [name.casefold() for name in voice.speakers]
    for choices in (names, [str(number) for number in range(len(names))]):
        if speaker.casefold() in choices:
            return choices.index(speaker.casefold())
    some = ", ".join(voice.speakers[:10]) + (", ..." if len(names) > 10 else "")
    raise ModelError(
        f'voice "{voice.name}" has no speaker "{speaker[:40]}". Give a number below {len(names)}, or one of: {some}.'
    )
