"""What the speech-to-text service and its worker agree on."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

MAX_CLIP_S = 28  # Whisper's window is 30 s, and the decoder needs silence after the speech to stop


@dataclass(frozen=True)
class WhisperConfig:
    folder: Path
    device: str = "cpu"  # or "cuda", which is also what the ROCm build calls its GPU
    compute_type: str = "int8"
    threads: int = 1
    beam_size: int = 0
    word_check: bool = True
    prompt: str | None = None
    task: str = "transcribe"


class Completeness(Enum):
    """What the words so far say about whether more will come."""

    COMPLETE = auto()
    UNSURE = auto()
    UNFINISHED = auto()


@dataclass(frozen=True)
class Transcription:
    text: str
    language: str | None
    unrepaired: str | None = None  # the text as first heard, set only when a repair changed it
    alternatives: tuple[tuple[str, float], ...] = ()  # the decoder's beams, with their log probabilities
    completeness: Completeness = Completeness.UNSURE
