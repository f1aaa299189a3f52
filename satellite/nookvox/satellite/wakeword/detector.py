"""The interface of whatever detects a wake word: a wake service, or Home Assistant."""

from collections.abc import AsyncIterable
from dataclasses import dataclass
from typing import Protocol

from nookvox.core.audio.pcm import Samples


@dataclass(frozen=True)
class Detection:
    """A wake word that a detector has heard."""

    word: str
    at_s: float | None = None  # into the audio that the detector was given
    score: float | None = None


class WakeDetector(Protocol):
    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detection | None:
        """The first wake word in the audio, or None if the audio ends without one. A failure raises NookvoxError."""
