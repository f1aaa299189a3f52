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


async def show_gauges(constants: Reading, control: Control, send: Callable[[Reading], Awaitable[None]]) -> None:
    """Send the state with these constants at each change, the level and the wake scores, until cancelled."""
    # Two feeds, so that a slow page's backlog of readings never pushes out the last state.
    states: Feed[Reading] = Feed(MAX_WAITING)
    readings: Feed[Reading] = Feed(MAX_WAITING)
    last_state = None

    def note_state(_: None = None) -> None:
        """Queue the state if it has changed. The page moves a control at once, so it must see even a brief change."""
        nonlocal last_state
        words = [asdict(word) for word in control.wake_words.adjustable()]
        if (state := {"type": "satellite", **constants, **status_json(control), "words": words}) != last_state:
            states.put(last_state := state)

    async def note_problems_and_timers() -> None:
        while True:
            await asyncio.sleep(STATUS_S)
            note_state()

    async def send_all(feed: Feed[Reading]) -> None:
        async for reading in feed:
            await send(reading)

    with (
        control.watch_changes(note_state),
        control.watch_level(lambda db: readings.put({"type": "level", "db": db})),
        control.wake_words.watch_scores(lambda scores: readings.put({"type": "scores", "words": scores})),
    ):
        note_state()
        await first_of(send_all(states), send_all(readings), note_problems_and_timers())
