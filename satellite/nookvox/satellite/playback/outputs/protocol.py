"""What the two outputs have in common: their interface, and keeping count of what the mixer has played."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from nookvox.core.audio.pcm import PcmFormat, Samples
from nookvox.core.errors import SoundError
from nookvox.satellite.playback.mixer import Change

LATE_S = 5  # how far an output may fall behind the clock before it counts as stuck


class EchoReference:
    """Takes a copy of what is played, for the echo canceller. This base class drops it."""

    def playing(self, samples: Samples, *, by_the_clock: bool = False) -> None:
        """Take the next 16 kHz samples. The first call comes before their sound, and may be empty.

        `by_the_clock` says that they come at the pace at which they are played.
        """

    def finished_playing(self, *, all_heard: bool = False) -> None:
        """Note that the speaker has stopped. Unless `all_heard`, the latest samples may never have been played."""


class Output(Protocol):
    """A mixer, and the way from there to the loudspeaker. Once that fails, each wait for a track raises SoundError."""

    @property
    def problem(self) -> str | None:
        """Why it cannot be opened, if it is kept open between sounds."""
        return None

    async def run(self, echo: EchoReference) -> None: ...

    async def ready(self) -> PcmFormat:
        """Wait until a track can be opened, and return the format that it must have."""

    def tell(self, change: Change) -> None: ...

    async def until_taken(self, track: int, frames: int) -> None:
        """Wait until the mixer has taken this much of the track."""

    async def until_heard(self, track: int, frames: int) -> None:
        """Wait until this much of the track has come out of the loudspeaker."""


class Progress:
    """How much of each open track the mixer has taken."""

    def __init__(self) -> None:
        self.taken: dict[int, int] = {}  # a track that has failed is not in here
        self._failures: dict[int, SoundError] = {}
        self._changed = asyncio.Event()

    def open(self, track: int) -> None:
        self.taken[track] = 0

    def close(self, track: int) -> None:
        self.taken.pop(track, None)
        self._failures.pop(track, None)

    def advance(self, played: dict[int, int]) -> None:
        self.taken |= {track: frames for track, frames in played.items() if track in self.taken}
        self._changed.set()

    def fail_all(self, error: SoundError) -> None:
        self._failures |= dict.fromkeys(self.taken, error)
        self.taken = {}
        self._changed.set()

    async def until(self, track: int, is_reached: Callable[[int], bool]) -> None:
        """Wait until this holds for the frames taken. It is asked again at each `advance`."""
        while track in self.taken:
            if is_reached(self.taken[track]):
                return
            self._changed.clear()
            await self._changed.wait()
        raise self._failures[track]
