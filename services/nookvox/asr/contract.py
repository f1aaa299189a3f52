"""The Protocol that every speech-to-text engine implements, and the values that pass between it and the service."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import ModelError
from nookvox.core.workers.launch import Engine

# The service cuts longer audio at its pauses. This leaves a model with a window of 30 s some silence to stop on.
MAX_CLIP_S = 28


class Completeness(Enum):
    """Whether the words so far are a whole command, which sets how long the service waits for more."""

    COMPLETE = auto()
    UNSURE = auto()
    UNFINISHED = auto()


@dataclass(frozen=True)
class Transcription:
    """The text of one clip. An engine sets the first three fields; comparing it with the home sets the others."""

    text: str
    language: str | None
    is_draft: bool = False  # `transcribe` may do better
    unrepaired: str | None = None  # the text as first heard, set only when a repair changed it
    completeness: Completeness = Completeness.UNSURE


class Spotted(NamedTuple):
    """What was heard in a clip that may end with a wake word."""

    text: str
    fits_phrase: bool = False  # the model finds the phrase plausible for this sound, whatever it wrote


class Found(NamedTuple):
    """A sentence that a guided search found, as the model spelt it."""

    text: str
    score: float
    prior: float = 0  # its score with no audio: how readily the model says it anyway


class Findings(NamedTuple):
    """What a guided search found. Each score is the log probability of a whole text."""

    free_score: float  # of the transcript, or of the searching model's own text if that fits better
    sentences: list[Found]  # the best first
    goes_on: float = 0  # the probability that another word follows the transcript, going by its words alone
    foreign: float = 0  # the probability of the likeliest language other than the one that was asked for
    free_prior: float = 0  # the transcript's score with no audio


class AsrEngine(Engine, Protocol):
    """A speech-to-text engine. Clips are 16 kHz, hold speech, and last MAX_CLIP_S at most."""

    def languages(self) -> list[str]:
        """The codes of the languages that the loaded model knows."""
        ...

    def transcribe(self, clips: list[Samples], language: str | None) -> list[Transcription]:
        """One transcription for each clip. With no language, the engine detects it."""
        ...

    def draft(self, clip: Samples, language: str | None) -> Transcription:
        """A quick transcription, which is kept if it is a command of the home. An engine may leave this out."""
        return self.transcribe([clip], language)[0]

    def spot(self, clip: Samples, language: str | None, phrase: str) -> Spotted:
        """The text of two seconds that may end with this wake word, as fast as can be. An engine may leave this out."""
        return Spotted(self.draft(clip, language).text)

    def search(self, clip: Samples, language: str, heard: str, automaton: bytes, max_loss: float) -> Findings:
        """The sentences of a packed `guided.Automaton` that score at most `max_loss` below the free text.

        Needed only if the descriptor has `can_search`. Any other engine gets a small model beside it for this.
        """
        raise ModelError("this engine cannot search for the home's sentences.")

    def time_command(self) -> float:
        """The seconds that a short command takes. Needed only if the descriptor has `relative_costs`."""
        raise ModelError("this engine cannot time itself.")
