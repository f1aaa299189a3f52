"""Turns other programs down during a turn, through PulseAudio or PipeWire.

What was turned down is stored first, so it comes back up after a crash, or once a frozen sound server answers again.
"""

import asyncio
import contextlib
import json
import logging
import os
import shutil
import time

from pydantic import BaseModel, TypeAdapter

from nookvox.satellite.devices.sound_program import OWN_STREAM
from nookvox.satellite.state_store import DuckedStream, StateStore

_log = logging.getLogger(__name__)

PACTL_S = 2
RETRY_S = 2
# The server gives a program's next stream the volume of its last, so one that ended while ducked is watched for.
WATCH_S = 600
MAX_REMEMBERED = 50


class _Volume(BaseModel):
    value: int


class _Stream(BaseModel):
    index: int
    volume: dict[str, _Volume]
    properties: dict[str, str | None]

    @property
    def volumes(self) -> list[int]:
        return [channel.value for channel in self.volume.values()]

    @property
    def application(self) -> str:
        return self.properties.get("application.name") or ""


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
        if not self._store.current.ducked or (streams := await _streams()) is None:
            return
        waiting = []
        for ducked in self._store.current.ducked:
            theirs = [stream for stream in streams if stream.application == ducked.application]
            # A volume that somebody has changed since is theirs to keep.
            results = [await _set(stream, ducked.volumes) for stream in theirs if stream.volumes == ducked.lowered]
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
            await _set(stream, lowered)


async def _streams() -> list[_Stream] | None:
    """Other programs' streams; None if the server does not answer."""
    listing = await _pactl("--format=json", "list", "sink-inputs")
    try:
        streams = TypeAdapter(list[_Stream]).validate_python(json.loads(listing or "", strict=False))
    except ValueError:
        return None
    return [stream for stream in streams if OWN_STREAM not in stream.properties]


async def _set(stream: _Stream, volumes: list[int]) -> bool:
    return await _pactl("set-sink-input-volume", str(stream.index), *map(str, volumes)) is not None


async def _pactl(*arguments: str) -> str | None:
    try:
        process = await asyncio.create_subprocess_exec(
            *("pactl", *arguments),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env=os.environ | {"LC_ALL": "C.UTF-8"},  # or it writes decimal commas into its JSON
        )
    except OSError:
        return None
    try:
        output, _ = await asyncio.wait_for(process.communicate(), PACTL_S)
    except TimeoutError:
        return None
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
    return None if process.returncode else output.decode(errors="replace")
