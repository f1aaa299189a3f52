"""A request to train a wake word, and what comes of it. The command line and the page share these with the trainer."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.core.errors import RequestError
from nookvox.models.word_note import MAX_PHRASE_CHARACTERS, WordNote, name_for, words_of

MAX_PHRASE_WORDS = 5
MAX_RECORDINGS = 50  # of each kind
MAX_RECORDING_S = 30


class NameTakenError(RequestError):
    """There is a word of that name, and the user has not asked to replace it."""


@dataclass(frozen=True)
class Recording:
    """A recording from the household. `name` is for messages."""

    name: str
    samples: Samples

    @classmethod
    def of(cls, name: str, pieces: Iterable[Samples]) -> "Recording":
        """Gather decoded audio, up to the limit."""
        kept, length = [NO_SAMPLES], 0
        for piece in pieces:
            if (length := length + len(piece)) > MAX_RECORDING_S * SPEECH_RATE_HZ:
                raise RequestError(f"{name}: it lasts over {MAX_RECORDING_S} s. Cut it down to the part that matters.")
            kept.append(piece)
        if not (samples := np.nan_to_num(np.concatenate(kept))).any():
            raise RequestError(f"{name}: it is silent. Record it again.")
        return cls(name, samples)


@dataclass(frozen=True)
class TrainingRequest:
    """Everything that the user chose."""

    note: WordNote
    recordings: Sequence[Recording] = ()  # of the phrase, said once in each
    mistakes: Sequence[Recording] = ()  # of what must not wake it
    replace: bool = False

    def __post_init__(self) -> None:
        if max(len(self.recordings), len(self.mistakes)) > MAX_RECORDINGS:
            raise RequestError(f"there are over {MAX_RECORDINGS} recordings of one kind. Give fewer.")

    @property
    def name(self) -> str:
        return name_for(self.note.phrase)


@dataclass(frozen=True)
class Progress:
    """How far the training is."""

    stage: str
    share: float = 0  # of the whole work
    warnings: tuple[str, ...] = ()
    sample: bytes | None = None  # a WAV file of one voice saying the phrase, once the voices are here


@dataclass(frozen=True)
class Expectation:
    """How a word did on simulated audio that it was not trained on. It prints as a message for the user."""

    heard_in_quiet: float  # shares of the takes
    heard_in_noise: float
    false_wakes: int
    talk_minutes: float

    def __str__(self) -> str:
        wakes = {0: "never woke", 1: "woke once"}.get(self.false_wakes, f"woke {self.false_wakes} times")
        return (
            f"With new synthetic takes, it heard {self.heard_in_quiet:.0%} in a quiet room and "
            f"{self.heard_in_noise:.0%} in difficult ones. It {wakes} in {self.talk_minutes:.0f} minutes of other talk "
            "and noise. Try it with your own voice."
        )


@dataclass(frozen=True)
class TrainedWord:
    """A word that has been stored."""

    name: str
    path: Path
    expectation: Expectation


class Trainer(Protocol):
    """Trains wake words into the data folder."""

    def check(self, request: TrainingRequest) -> None:
        """Raise a NookvoxError if the request is bound to fail, such as for a name that is taken."""

    async def train(self, request: TrainingRequest, on_progress: Callable[[Progress], None]) -> TrainedWord:
        """Train and store the word. Cancelling it leaves no part of the word behind."""


def note_for(phrase: str, language: str, sounds_like: str | None) -> WordNote:
    """The note for what a user has typed. A phrase that cannot be a wake word raises RequestError."""
    spoken = _checked(sounds_like, "spelling of the sound") if sounds_like else None
    code = re.split("[-_]", language.strip().lower())[0]
    if not re.fullmatch("[a-z]{2,3}", code):
        raise RequestError(f"{language!r:.30} is not a language. Give a code such as en or de.")
    titled = " ".join(word[0].title() + word[1:] for word in _checked(phrase, "phrase").lower().split())
    return WordNote(nookvox=1, phrase=titled[:MAX_PHRASE_CHARACTERS], language=code, sounds_like=spoken)


def _checked(text: str, what: str) -> str:
    """The text as words with single spaces between them, and no punctuation but apostrophes."""
    words = " ".join(words_of(text, "'"))
    if len(words) > MAX_PHRASE_CHARACTERS or len(words.split()) > MAX_PHRASE_WORDS:
        limit = f"{MAX_PHRASE_WORDS} words and {MAX_PHRASE_CHARACTERS} characters"
        raise RequestError(f"the {what} is too long for a wake word. The limit is {limit}.")
    if not any(map(str.isalpha, words)):
        raise RequestError(f'the {what} has no letters in it. Give a few words, such as "hey computer".')
    return words
