"""Tries the speaker with a moment of silence, when it may have failed or been mended.

A speaker at rest gives no sign of being unplugged. Trying it all the time would keep amplifiers awake, and make some
of them click. So it is tried when the sound devices, the sound server or the microphone change.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from nookvox.core.health import Part, Problem
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.health.protocol import Watch

LOOK_EVERY_S = 1
RETRY_S = 4
DEVICES = Path("/dev/snd")


class SpeakerWatch(Watch):
    """`failure` gives the last failure, and `try_out` renews it. `surroundings` changes if the speaker may be gone."""

    def __init__(
        self,
        failure: Callable[[], str | None],
        try_out: Callable[[], Awaitable[None]],
        surroundings: Callable[[], object] | None,
    ) -> None:
        self._failure = failure
        self._try_out = try_out
        self._surroundings = surroundings

    def problem(self, has_home_assistant: bool) -> Problem | None:
        return Problem(Part.SPEAKER, cause) if (cause := self._failure()) else None

    async def run(self, control: Control) -> None:
        before = self._look()
        while True:
            await asyncio.sleep(RETRY_S if self._failure() else LOOK_EVERY_S)
            if before != (before := self._look()) or self._failure():
                await self._try_out()

    def _look(self) -> object:
        """A user's own program is left in peace until it has failed, as nothing is known of what it does."""
        if self._surroundings is None:
            return None
        with suppress(OSError):
            return self._surroundings(), sorted(os.listdir(DEVICES))  # noqa: PTH208
        return self._surroundings()
