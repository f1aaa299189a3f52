"""The Protocol that every speech-to-text engine implements, and the values that pass between it and the service."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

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
    alternatives: tuple[tuple[str, float], ...] = ()  # the decoder's beams, with their log probabilities
    unrepaired: str | None = None  # the text as first heard, set only when a repair changed it
    completeness: Completeness = Completeness.UNSURE


class AsrEngine(Engine, Protocol):
    """A speech-to-text engine. Clips are 16 kHz, hold speech, and last MAX_CLIP_S at most."""

    def languages(self) -> list[str]:
        """The codes of the languages that the loaded model knows."""
        ...

    def transcribe(self, clips: list[Samples], language: str | None) -> list[Transcription]:
        """One transcription for each clip. With no language, the engine detects it."""
        ...

    def score(self, clip: Samples, language: str, texts: list[str], hint: str) -> list[float]:
        """The log probability of each text for this clip, after the model has been prompted with `hint`.

        An engine may leave this out. The service then makes only the repairs that change no sound.
        """
        raise ModelError("this engine cannot score a sentence against the audio.")

    def time_command(self) -> float:
        """The seconds that a short command takes. Needed only if the descriptor has `relative_costs`."""
        raise ModelError("this engine cannot time itself.")
