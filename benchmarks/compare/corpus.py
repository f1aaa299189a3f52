"""Recordings: those of the given folders, or a few made with Piper."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import soundfile
import soxr

from compare.signals import RATE, Samples, generated_noise
from rig.tools import Unavailable
from support.speech import save, speak

COMMANDS = (
    "Turn on the lamp.",
    "Turn off the ceiling light.",
    "What time is it?",
    "Open the garage door.",
    "Turn off the lamp.",
    "Tell me a story.",
    "Close the kitchen window.",
    "Turn on the ceiling light.",
    "Is the front door locked?",
)
OTHER_PHRASES = "none"
NOISE_COLOURS = (0, 0.5, 1)


@dataclass(frozen=True)
class Clip:
    path: Path
    text: str = ""

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.stem}"

    @property
    def language(self) -> str:
        prefix = re.match(r"([a-z]{2})(?:[-_]|$)", self.path.parent.name)
        return prefix[1] if prefix else "en"

    def samples(self) -> Samples:
        samples, rate = soundfile.read(self.path, dtype="float32", always_2d=True)
        return samples.mean(axis=1) if rate == RATE else soxr.resample(samples.mean(axis=1), rate, RATE)


@dataclass
class Corpus:
    speech: dict[str, list[Clip]] = field(default_factory=dict)
    wake: dict[str, list[Clip]] = field(default_factory=dict)
    phrases: dict[str, list[Clip]] = field(default_factory=dict)  # that have no built-in model
    noise: list[Clip] = field(default_factory=list)
    talk: list[Clip] = field(default_factory=list)
    homes: dict[str, Path] = field(default_factory=dict)  # by language

    def noises(self) -> list[Samples]:
        return [clip.samples() for clip in self.noise] or [generated_noise(5, colour) for colour in NOISE_COLOURS]

    def commands(self) -> list[Clip]:
        """The speech that has the length of a command."""
        found = [clip for clips in self.speech.values() for clip in clips if is_command(clip.text)]
        if not found:
            raise Unavailable("the corpus has no speech of 3 to 12 words")
        return found

    def main_commands(self) -> tuple[str, list[Clip]]:
        """English, or else the language with the most commands, and its commands."""
        languages = [clip.language for clip in self.commands()]
        language = "en" if "en" in languages else max(languages, key=languages.count)
        return language, [clip for clip in self.commands() if clip.language == language]


def is_command(text: str) -> bool:
    return 3 <= len(text.split()) <= 12


def read_corpus(folders: Sequence[Path]) -> Corpus:
    corpus = Corpus()
    for path in dict.fromkeys(path for folder in folders for path in sorted(folder.resolve().rglob("*.wav"))):
        folder, transcript = path.parent, path.with_suffix(".txt")
        if folder.parent.name == "wake":
            corpus.wake.setdefault(folder.name, []).append(Clip(path))
        elif folder.parent.name == "phrases":
            corpus.phrases.setdefault(folder.name, []).append(Clip(path))
        elif folder.name == "noise":
            corpus.noise.append(Clip(path))
        elif transcript.exists():
            corpus.speech.setdefault(folder.name, []).append(Clip(path, transcript.read_text("utf-8").strip()))
    corpus.talk = [Clip(path) for folder in folders for path in sorted(folder.resolve().rglob("talk/*.flac"))]
    corpus.homes = {path.stem: path for folder in folders for path in folder.resolve().rglob("homes/*.yaml")}
    return corpus


def make_corpus(root: Path) -> Path:
    texts = {"en-piper": COMMANDS, f"wake/{OTHER_PHRASES}": COMMANDS}
    for phrase in ("Okay Nabu", "Hey Jarvis", "Alexa"):
        texts[f"wake/{phrase.lower().replace(' ', '_')}"] = (f"{phrase}.", f"{phrase}!", f"{phrase}, lights on.")
    for folder, sentences in texts.items():
        (root / folder).mkdir(parents=True)
        for number, text in enumerate(sentences):
            save(root / folder / f"{number:03}.wav", speak(0.2, text, 0.2)).with_suffix(".txt").write_text(text)
    return root
