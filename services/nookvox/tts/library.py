"""The voices that this service offers, and which of them a request means."""

from collections.abc import Sequence

from nookvox.core.errors import ModelError, SettingsError
from nookvox.core.settings.schema import TtsSettings
from nookvox.models.hub import DownloadError
from nookvox.models.voices import Voice, VoiceCatalogue
from nookvox.tts.contract import Speaker


class VoiceLibrary:
    """Resolves a request's voice, language and speaker against the engine's catalogue and the settings."""

    def __init__(self, settings: TtsSettings, catalogue: VoiceCatalogue) -> None:
        self._settings = settings
        self._catalogue = catalogue
        for folder in settings.custom_voice_dir:
            if not folder.is_dir():
                raise SettingsError(f"custom_voice_dir: {folder} is not a folder. Create it, or correct the setting.")
        self.default = catalogue.default()
        _speaker_number(self.default, settings.speaker)  # so that a wrong one stops the start

    def offered(self) -> list[Voice]:
        """The voices that clients are told of, the default first."""
        return [self.default, *(voice for voice in self._catalogue.voices() if voice.name != self.default.name)]

    def suggested(self, voices: Sequence[Voice]) -> set[str]:
        """The best voice's name for each language and region: the default, or else the first of the best quality."""
        best: dict[str, str] = {}
        for voice in sorted(voices, key=lambda voice: (voice is self.default, *_quality(voice)), reverse=True):
            best.setdefault(voice.language, voice.name)
        return set(best.values())

    def speaker(self, name: str | None = None, language: str | None = None, speaker: str | None = None) -> Speaker:
        """The speaker that a request asks for. This blocks while its voice downloads."""
        voice = self._voice(name, language)
        if speaker is None and voice.name == self.default.name:
            speaker = self._settings.speaker
        number = _speaker_number(voice, speaker)
        try:
            model = self._catalogue.model_file(voice)
        except DownloadError as error:
            raise DownloadError(f'voice "{voice.name}" cannot be downloaded: {error}') from None
        try:
            return Speaker(model, model.stat().st_mtime_ns, number, voice.language)
        except OSError as error:
            raise ModelError(f'voice "{voice.name}": {model}: {error.strerror}. Restore it.') from None

    def is_at_hand(self, name: str | None, language: str | None) -> bool:
        """Whether the voice that a request asks for is on the disk."""
        try:
            return self._is_on_disk(self._voice(name, language))
        except ModelError:
            return False

    def _voice(self, name: str | None, language: str | None) -> Voice:
        return self._catalogue.find(name) if name else self._for_language(language)

    def _is_on_disk(self, voice: Voice) -> bool:
        return bool(voice.own_file) or self._catalogue.stored(voice.name).folder.exists()

    def _for_language(self, language: str | None) -> Voice:
        """The best voice for a language: the default, or else one at hand, of the region, of medium size."""
        if not language:
            return self.default
        code = _code(language)
        family = code.partition("_")[0]
        fitting = [voice for voice in self.offered() if _code(voice.language).partition("_")[0] == family]
        if not fitting:
            raise ModelError(f'no voice speaks "{language[:40]}". `nookvox models list --all` shows the voices.')

        def merit(voice: Voice) -> tuple[bool, ...]:
            in_region = _code(voice.language) in (code, f"{code}_{code}")
            return voice is self.default, self._is_on_disk(voice), in_region, *_quality(voice)

        return max(fitting, key=merit)


def _quality(voice: Voice) -> tuple[bool, bool]:
    """Having one speaker counts most, and then being of medium size."""
    return not voice.speakers, voice.name.endswith("-medium")


def _code(language: str) -> str:
    return language.strip().lower().replace("-", "_")


def _speaker_number(voice: Voice, speaker: str | None) -> int | None:
    """A speaker's number from a name or a number. Names come first, as some voices' names are digits."""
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
