"""The Protocol that every wake word engine implements, and the size of the steps in which it scores audio."""

from collections.abc import Sequence
from typing import Protocol

from nookvox.core.workers.launch import Engine

STEP_SAMPLES = 1280  # every model scores once per 80 ms
STEP_MS = 80
MAX_STEPS_AT_ONCE = 12


class WakeEngine(Engine, Protocol):
    """A wake word engine, which scores any number of audio streams. A word is named by the path of its file."""

    def load(self, words: Sequence[str]) -> None:
        """Load these words, again if their files have changed. Raise ModelError for one that is unusable."""
        ...

    def listen(self, stream_id: int, steps: bytes, words: Sequence[str]) -> tuple[list[list[float]], bool]:
        """Score whole steps of float32 samples: a row for each step, with a score from 0 to 1 for each word.

        The flag is true if no word is under way, which lets the service gather a few steps before its next call.
        An unknown stream starts afresh, so a restarted worker carries on.
        """
        ...

    def forget(self, stream_id: int) -> None:
        """Drop the state of a stream that has ended."""
        ...
