"""Turns other programs down during a turn, through PulseAudio or PipeWire.

What was turned down is stored first, so it comes back up after a crash, or once a frozen sound server answers again.
"""

import asyncio
import contextlib
import logging
import shutil
import time

from nookvox.satellite.devices.sound_server import Stream, set_volumes, streams
from nookvox.satellite.state_store import DuckedStream, StateStore

_log = logging.getLogger(__name__)

RETRY_S = 2
# The server gives a program's next stream the volume of its last, so one that ended while ducked is watched for.
WATCH_S = 600
MAX_REMEMBERED = 50


class Ducker:
    """Keeps other programs' streams down or up, as last told by `set`."""

    def __init__(self, loudness: float, store: StateStore) -> None:
        self._factor = loudness ** (1 / 3)  # PulseAudio's volume is the cube root of the amplitude
        self._store = store
        self._down = False
        self._changed = asyncio.Event()

    def set(self, down: bool) -> None:
        self._down = down
        self._changed.set()

    async def run(self) -> None:
        if not shutil.which("pactl"):
            _log.debug("Other programs will not be turned down: pactl is not installed.")
            return
        while True:
            self._changed.clear()
            if self._down and self._factor < 1:
                await self._lower()
            give_up_at = time.monotonic() + WATCH_S
            while not self._down and self._store.current.ducked and time.monotonic() < give_up_at:
                self._changed.clear()
                await self.restore()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), RETRY_S)
            await self._changed.wait()

    async def restore(self) -> None:
        """Turn back up whatever we turned down."""
        if not self._store.current.ducked or (others := await _streams()) is None:
            return
        waiting = []
        for ducked in self._store.current.ducked:
            theirs = [stream for stream in others if stream.application == ducked.application]
            # A volume that somebody has changed since is theirs to keep.
            results = [await set_volumes(each, ducked.volumes) for each in theirs if each.volumes == ducked.lowered]
            if not theirs or not all(results):
                waiting.append(ducked)
        self._store.update(ducked=waiting)

    async def _lower(self) -> None:
        for stream in await _streams() or []:
            known = self._store.current.ducked
            if any((ducked.application, ducked.lowered) == (stream.application, stream.volumes) for ducked in known):
                continue
            lowered = [round(volume * self._factor) for volume in stream.volumes]
            ducked = DuckedStream(application=stream.application, volumes=stream.volumes, lowered=lowered)
            self._store.update(ducked=[*known, ducked][-MAX_REMEMBERED:])
            await self._store.flush()
            await set_volumes(stream, lowered)


async def _streams() -> list[Stream] | None:
    """Other programs' streams; None if the server does not answer."""
    every = await streams()
    return None if every is None else [stream for stream in every if not stream.is_a_satellites]
