"""`nookvox models`."""

import contextlib
import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

from nookvox.core.errors import ModelError
from nookvox.core.settings.schema import Settings
from nookvox.models import store, wake_words, whisper
from nookvox.models import piper_voices as voices
from nookvox.models.store import StoredModel

KINDS = {whisper.KIND: "whisper", voices.KIND: "voice"}


def _downloaded(settings: Settings) -> list[StoredModel]:
    return [slot for kind in KINDS for slot in store.installed(settings.data_dir, kind)]


def _own_voices(settings: Settings) -> dict[str, Path]:
    return voices.own_voice_files(settings.data_dir, settings.tts.custom_voice_dir)


def _wake_words(settings: Settings) -> dict[str, wake_words.WakeWord]:
    with contextlib.suppress(ModelError):  # the extra is not installed
        return wake_words.installed_words(settings.data_dir, settings.wake.custom_model_dir, settings.wake.engine)
    return {}


def _rows(settings: Settings, everything: bool) -> Iterator[tuple[str, str, str]]:
    downloaded = {slot.name: slot for slot in _downloaded(settings)}
    for slot in downloaded.values():
        yield KINDS[slot.kind], slot.name, slot.problem() or f"installed, {slot.size_bytes() // 10**6} MB"
    for name, path in _own_voices(settings).items():
        yield "voice", name, str(path)
    for word in _wake_words(settings).values():
        yield "wake", word.name, "built in" if word.bundled else str(word.path)
    if everything:
        yield from (("whisper", name, "available") for name in whisper.CATALOGUE if name not in downloaded)
        for voice in voices.catalogue().values():
            if voice.name not in downloaded:
                size_mb = sum(file.size_bytes for file in voice.downloads) // 10**6
                speakers = f", {len(voice.speakers)} speakers" * bool(voice.speakers)
                yield "voice", voice.name, f"available, {size_mb} MB{speakers}"


def list_models(settings: Settings, everything: bool) -> int:
    for kind, name, status in _rows(settings, everything):
        print(f"{kind:<8} {name:<40} {status}")
    if not everything:
        print("Add --all to see what can be downloaded.")
    return 0


def _means_whisper(name: str, settings: Settings) -> bool:
    """A misspelt name goes with the kind that it is most like, which then suggests the right one."""
    if whisper.canonical_name(name) or Path(name).is_absolute():
        return True
    voice_names = [alias for voice in voices.catalogue().values() for alias in (voice.name, *voice.aliases)]
    known = [*whisper.CATALOGUE, *whisper.ALIASES, *_own_voices(settings), *voice_names]
    (nearest,) = difflib.get_close_matches(name.lower(), [each.lower() for each in known], n=1, cutoff=0)
    return whisper.canonical_name(nearest) is not None


def pull(settings: Settings, names: Sequence[str]) -> int:
    for name in names:
        if name in _wake_words(settings):
            print(f"{name} is already installed.")
        elif _means_whisper(name, settings):
            print(f"{name} is in {whisper.ensure_whisper(name, settings.data_dir, thorough=True)}")
        else:
            voice = voices.find_voice(name, _own_voices(settings))
            print(f"{voice.name} is in {voices.ensure_voice(voice, settings.data_dir, thorough=True).parent}")
    return 0


def remove(settings: Settings, names: Sequence[str]) -> int:
    downloaded = {slot.name.casefold(): slot for slot in _downloaded(settings)}
    keys = {(whisper.canonical_name(name) or name).casefold(): name for name in names}
    for key, name in keys.items():
        if key not in downloaded:
            raise ModelError(f'"{name}" is not a downloaded model, so nothing was removed. See `nookvox models list`.')
    for key in keys:
        downloaded[key].remove()
        print(f"Removed {downloaded[key].name}.")
    return 0


def verify(settings: Settings) -> int:
    problems = {slot: slot.problem(thorough=True) for slot in _downloaded(settings)}
    for slot, problem in problems.items():
        print(f"{slot.name}: {problem}. Run `{slot.remedy}`." if problem else f"{slot.name}: ok")
    if not problems:
        print("No model has been downloaded yet.")
    return 1 if any(problems.values()) else 0
