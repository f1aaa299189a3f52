"""The Protocol of the training workers, and the values that pass between them and the trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from nookvox.core.workers.launch import Engine
from nookvox.models.training import Expectation, Recording
from nookvox.models.word_note import WordNote
from nookvox.wake.training.examples import Examples


@dataclass(frozen=True)
class WorkerConfig:
    """The folders that the wake word front end needs."""

    bundled_folder: Path
    cache_dir: Path


@dataclass(frozen=True)
class Lines:
    """What one voice says in one job, as phonemes."""

    phrases: list[str]
    near_misses: list[str]
    talk: list[str]  # for the background


@dataclass(frozen=True)
class Plan:
    """The phrase's phonemes, each job's lines, and what the user should know before the wait."""

    phonemes: str
    lines: list[Lines]
    warnings: tuple[str, ...]
    sample: bytes  # a WAV file


@dataclass(frozen=True)
class PhraseExamples:
    """The examples that are made for one phrase alone. The last two are held out."""

    for_training: Examples
    in_quiet: Examples
    in_noise: Examples


@dataclass(frozen=True)
class Fitted:
    """A model's file, and how it did on the held-out examples."""

    model: bytes
    expectation: Expectation


class TrainingWorker(Engine, Protocol):
    """Does one job at a time. A voice is the path of a Piper model."""

    def plan(self, note: WordNote, voice: Path, jobs: int) -> Plan:
        """Write the lines for so many calls of `phrase_examples`."""
        ...

    def shared_examples(self, language: str, voice: Path, seed: int) -> bytes:
        """Examples of random talk and of noise, which suit every phrase, as the content of a file for `fit`."""
        ...

    def phrase_examples(self, lines: Lines, voice: Path, seed: int) -> PhraseExamples: ...

    def household_examples(
        self, recordings: Sequence[Recording], mistakes: Sequence[Recording], lines: Lines, voice: Path
    ) -> Examples:
        """Examples from the user's recordings. The voice only talks in the background."""
        ...

    def fit(
        self, note: WordNote, phonemes: str, own: PhraseExamples, shared: Sequence[Path], held_out: Sequence[Path]
    ) -> Fitted:
        """Fit the network, and set its threshold on the held-out examples."""
        ...
