"""The seams at which the satellite meets whatever detects its wake word and runs its turns."""

from collections.abc import AsyncIterable, Callable
from dataclasses import dataclass
from typing import Protocol

from nookvox.core.audio.pcm import Samples
from nookvox.satellite.turn.events import Event

Post = Callable[[Event], None]


@dataclass(frozen=True)
class Detected:
    word: str
    at_s: float | None = None  # into the audio that the detector was given


class Waker(Protocol):
    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detected: ...


class Link(Protocol):
    @property
    def ends_speech(self) -> bool:
        """Whether its speech-to-text service decides when the speaker has finished."""

    async def run_turn(self, word: str | None, audio: AsyncIterable[Samples], post: Post) -> None:
        """Take a command to its reply, posting each stage. Raises NookvoxError; cancelling abandons the turn."""
