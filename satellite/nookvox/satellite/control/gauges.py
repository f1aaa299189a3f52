"""The live view of the satellite that the web page shows. None of this runs while no page is open."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np

from nookvox.core.audio.pcm import Framer, Samples
from nookvox.core.tasks import first_of
from nookvox.satellite.feed import Feed
from nookvox.satellite.turn.runtime import Runtime
from nookvox.satellite.wakeword.thresholds import Tuning

LEVEL_SAMPLES = 1280  # as often as the wake word is scored
SILENCE_DB = -100  # below the smallest 16-bit sample, so only zeros reach it
STATUS_S = 0.1
MAX_WAITING = 100

Reading = dict[str, Any]


class Gauges:
    def __init__(self, name: str, runtime: Runtime, tuning: Tuning, can_trigger: bool) -> None:
        self._runtime = runtime
        self._tuning = tuning
        self._facts = {"type": "satellite", "name": name, "can_trigger": can_trigger}

    async def show(self, send: Callable[[Reading], Awaitable[None]]) -> None:
        """Until cancelled."""
        readings: Feed[Reading] = Feed(MAX_WAITING)
        framer = Framer(LEVEL_SAMPLES)

        def measure(samples: Samples) -> None:
            for frame in framer.frames(samples):
                peak = max(float(np.abs(frame).max()), 10 ** (SILENCE_DB / 20))
                readings.put({"type": "level", "db": round(20 * math.log10(peak), 1)})

        async def send_readings() -> None:
            async for reading in readings:
                await send(reading)

        self._runtime.taps.append(measure)
        try:
            with self._tuning.watched_by(readings.put):
                await first_of(self._send_changes(send), send_readings())
        finally:
            self._runtime.taps.remove(measure)

    async def _send_changes(self, send: Callable[[Reading], Awaitable[None]]) -> None:
        sent = None
        while True:
            status = self._facts | self._runtime.status() | {"words": self._tuning.words()}
            if status != sent:
                await send(sent := status)
            await asyncio.sleep(STATUS_S)
