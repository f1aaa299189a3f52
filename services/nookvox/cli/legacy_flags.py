"""Translates the flags of wyoming-satellite, wyoming-faster-whisper, wyoming-piper and wyoming-openwakeword.

Most of their flags are ours too. TABLE has a rule for each of the others.
"""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nookvox.core.errors import ModelError, SettingsError
from nookvox.core.settings.schema import Settings

Values = list[str]


class Translation(NamedTuple):
    """An old program's command line in our terms."""

    arguments: list[str]
    data_dirs: list[Path]  # in which that program may have left models
    preloaded_words: list[str]


@dataclass(frozen=True)
class Rule:
    """How one legacy flag is read, and what it becomes."""

    takes: int | str  # values after the flag, as argparse counts them
    apply: Callable[[str, Values], list[str]]  # from the flag and its values to our own arguments


def _note(flag: str, reason: str) -> list[str]:
    print(f"note: {flag} has no effect here: {reason}.", file=sys.stderr)
    return []


def ignored(reason: str, takes: int | str = 1) -> Rule:
    """A rule that drops the flag, and prints a note with the reason."""
    return Rule(takes, lambda flag, _: _note(flag, reason))


def refused(alternative: str, takes: int | str = 1, *, unless: Sequence[str] = ()) -> Rule:
    """A rule that stops with an error which names the alternative, unless the flag's value is one of `unless`."""

    def apply(flag: str, values: Values) -> list[str]:
        if values and values[0] in unless:
            return _note(flag, f"nookvox has only {unless[-1]}")
        raise SettingsError(f"{' '.join([flag, *values[: len(unless)]])}: nookvox cannot do that. {alternative}.")

    return Rule(takes, apply)


def renamed(ours: str, takes: int = 1) -> Rule:
    """A rule that passes the value to one of our flags."""
    return Rule(takes, lambda _, values: ["=".join([ours, *values])])


def respelt(pattern: str, replacement: str) -> Rule:
    """A rule that keeps the flag, and rewrites its value."""
    return Rule(1, lambda flag, values: [f"{flag}={re.sub(pattern, replacement, values[0])}"])


def _word_and_pipeline(flag: str, values: Values) -> list[str]:
    if values[1:]:
        _note(f'the pipeline "{values[1]}" after {flag}', "Home Assistant uses the one chosen on the device's page")
    return [f"{flag}={values[0]}"]


PARAKEET = "--model=parakeet"
PRELOADS = ("preload-model", "model")


def _stt_library(flag: str, values: Values) -> list[str]:
    if values[0] in ("sherpa", "onnx-asr"):
        return [PARAKEET]
    if values[0] in ("auto", "faster-whisper", "transformers"):
        return _note(flag, "--model chooses the engine")
    raise SettingsError(f"{flag} {values[0]}: nookvox cannot do that. Choose a Whisper or Parakeet --model.")


def _each(flags: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(flags.split(), rule)


_ALL = {"log-format": ignored("the log has one format"), "version": renamed("--version", 0)}
_SERVICES = _ALL | {"zeroconf": Rule("?", lambda flag, name: [flag, *(f"--zeroconf-name={each}" for each in name)])}
_OFFLINE = {"local-files-only": ignored("a model that is on disk is never fetched again", 0)}

TABLE: dict[str, dict[str, Rule]] = {
    "satellite": _ALL
    | {
        "wake-word-name": Rule("+", _word_and_pipeline),
        "wake-refractory-seconds": renamed("--refractory-seconds"),
        "timer-canceled-command": renamed("--timer-cancelled-command"),
        "timer-finished-wav-repeat": ignored("a timer rings until stopped, or for --timer-ring-seconds", 2),
        "mic-command-samples-per-chunk": ignored("audio is read as it comes"),
        "mic-seconds-to-mute-after-awake-wav": ignored("the microphone stays open during the chime"),
        "mic-no-mute-during-awake-wav": ignored("the microphone stays open during the chime", 0),
        "vad": ignored("the wake word runs on the device, so nothing is streamed before it", 0),
        "mic-uri": refused("Give the recording program as --mic-command, or use --mic-device"),
        "snd-uri": refused("Give the playing program as --snd-command, or use --snd-device"),
        "wake-command": refused("Put the model in a --custom-model-dir, or use --wake-uri"),
        "debug-recording-dir": refused("It stores no audio; Home Assistant's assist_pipeline has debug_recording_dir"),
    }
    | _each("wake-command-rate wake-command-width wake-command-channels", ignored("there is no --wake-command"))
    | _each(
        "vad-threshold vad-trigger-level vad-buffer-seconds vad-wake-word-timeout",
        ignored("the wake word runs on the device, so nothing is streamed before it"),
    ),
    "asr": _SERVICES
    | _OFFLINE
    | {
        "stt-library": Rule(1, _stt_library),  # before "model", which overrides it
        "model": respelt(r"^(\w+)\.int8$", r"\1"),
        "compute-type": respelt(r"^default$", "auto"),
        "use-transformers": ignored("a Whisper --model in that library's format is converted at its first use", 0),
        "vad-endpointing": renamed("--end-silence-seconds"),
        "vad-filter": ignored("audio without speech is always left out", 0),
        "vad-clip": ignored("audio without speech is always left out", "*"),
        "sherpa-streaming": refused("It has no streaming model, and decodes during the speaker's pause", 0),
    }
    | _each(
        "vad-threshold vad-min-speech-ms vad-min-silence-ms vad-clip-threshold vad-clip-pad-ms",
        ignored("the speech detector has no settings"),
    )
    | _each(
        "hass-refresh-seconds hass-prompt-max-tokens hass-prompt-timeout",
        ignored("names follow Home Assistant's changes, and are not used as a prompt"),
    ),
    "tts": _SERVICES
    | _OFFLINE
    | {
        "noise-w": renamed("--noise-w-scale"),
        "use-cuda": renamed("--device=cuda", takes=0),
        "backend": refused("It runs Piper only; choose one of its voices with --voice", unless=("piper",)),
        "update-voices": ignored("the list of voices comes with nookvox", 0),
        "auto-punctuation": ignored("a missing full stop needs no help"),
        "samples-per-chunk": ignored("audio is sent as it is made"),
        "web-server": refused("For the page, use `nookvox run tts web`. Your own voices go in --custom-voice-dir", 0),
    }
    | _each("streaming no-streaming", ignored("each client chooses whether to stream", 0))
    | _each("piper max-piper-procs", ignored("Piper is built in"))
    | _each("web-server-host web-server-port web-server-allow", ignored("there is no --web-server"))
    | _each("omnivoice-steps omnivoice-ref-dir omnivoice-language omnivoice-onnx-repo", ignored("it runs Piper only")),
    "wake": _SERVICES
    | _each(" ".join(PRELOADS), Rule(1, lambda *_: []))  # see `with_preloaded_words`
    | {
        "vad-threshold": ignored("against false wakes, raise --threshold"),
        "noise-suppression": ignored("the satellite has --mic-noise-suppression for that", 0),
        "models-dir": renamed("--custom-model-dir"),
        "output-dir": ignored("no audio is stored"),
        "debug-probability": ignored("--debug logs the score of each detection", 0),
    },
}


def translate(argv: Sequence[str]) -> Translation:
    """Replace the old programs' flags in a command line. Our own pass through."""
    if not argv or argv[0] not in TABLE:
        return Translation(list(argv), [], [])
    role, rules = argv[0], TABLE[argv[0]]
    reader = argparse.ArgumentParser(
        prog=f"nookvox {role}", usage="%(prog)s [FLAGS]", add_help=False, allow_abbrev=False
    )
    for name, rule in rules.items():
        if rule.takes == 0:
            reader.add_argument(f"--{name}", dest=name, action="append_const", const=None)
        else:
            reader.add_argument(f"--{name}", dest=name, action="append", nargs=rule.takes)
    reader.add_argument("--data-dir", action="append", default=[])
    reader.add_argument("--download-dir", action="append", default=[])
    found, ours = reader.parse_known_args(argv[1:])
    if found.version:
        return Translation(["--version"], [], [])
    for name, rule in rules.items():
        for given in getattr(found, name) or []:
            ours += rule.apply(f"--{name}", [given] if isinstance(given, str) else given or [])
    if PARAKEET in ours and "--model=auto" in ours:  # there, auto means the library's own default
        ours.remove("--model=auto")
    folders = found.download_dir + found.data_dir
    ours += [f"--data-dir={folder}" for folder in folders[:1]]
    preloaded = [word for name in PRELOADS if role == "wake" for (word,) in getattr(found, name) or []]
    return Translation([role, *ours], [Path(folder) for folder in folders], preloaded)


def with_preloaded_words(settings: Settings, names: Sequence[str]) -> Settings:
    """The settings with these as the words for a client that names none, beside any that were set.

    A word that is not installed gets only a note, since wyoming-openwakeword 2 starts whatever the flag says.
    """
    if not names:
        return settings
    from nookvox.models.wake_words import find_word
    from nookvox.wake.engines.registry import wake_engine

    installed = wake_engine(settings).words()
    words = list(settings.wake.wake_word_name) if "wake_word_name" in settings.wake.model_fields_set else []
    for name in names:
        try:
            words.append(find_word(Path(name).name, installed).name)
        except ModelError as error:
            _note(f"--preload-model {name}", str(error).rstrip("."))
    wake = settings.wake.model_copy(update={"wake_word_name": words or settings.wake.wake_word_name})
    return settings.model_copy(update={"wake": wake})
