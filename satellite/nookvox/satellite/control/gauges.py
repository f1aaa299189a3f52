"""The live view of the satellite that the web page shows. None of this runs while no page is open."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any

from nookvox.core.tasks import first_of
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.control.status import status_json
from nookvox.satellite.feed import Feed

STATUS_S = 0.1
MAX_WAITING = 100

Reading = dict[str, Any]


async def show_gauges(name: str, control: Control, send: Callable[[Reading], Awaitable[None]]) -> None:
    """Send the state at each change, the level and the wake scores, until cancelled."""
    readings: Feed[Reading] = Feed(MAX_WAITING)

    async def send_readings() -> None:
        async for reading in readings:
            await send(reading)

    async def send_changes() -> None:
        sent = None
        while True:
            words = [asdict(word) for word in control.wake_words.adjustable()]
            status = {"type": "satellite", "name": name, **status_json(control), "words": words}
            if status != sent:
                await send(sent := status)
            await asyncio.sleep(STATUS_S)

    with (
        control.watch_level(lambda db: readings.put({"type": "level", "db": db})),
        control.wake_words.watch_scores(lambda scores: readings.put({"type": "scores", "words": scores})),
    ):
        await first_of(send_changes(), send_readings())
