"""Remembers a voice that a client asked for and could not have, such as one whose download failed.

The service is healthy all the same, since it speaks with its other voices. But Home Assistant does not pass the cause
on. So a satellite that got no reply reads it from the service's health.
"""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import suppress

from nookvox.core.backoff import Backoff
from nookvox.core.errors import ModelError
from nookvox.core.tasks import Background, in_thread
from nookvox.tts.contract import Speaker

RETRY_S, QUICK_TRIES, LONGEST_RETRY_S = 5, 12, 300


class RefusedVoice:
    """Keeps the cause until that voice can be had, or a client asks for one that works."""

    def __init__(self) -> None:
        self.cause: str | None = None
        self._background = Background()
        self._retries: asyncio.Task[None] | None = None

    async def attempt(self, find: Callable[[], Speaker]) -> Speaker:
        """Call `find`, which may block, and note how it went."""
        try:
            speaker = await in_thread(find)
        except ModelError as error:
            self._forget()
            self.cause, self._retries = str(error), self._background.start(self._retry(find))
            raise
        self._forget()
        return speaker

    async def stop(self) -> None:
        await self._background.stop()

    def _forget(self) -> None:
        self.cause = None
        if self._retries:
            self._retries.cancel()

    async def _retry(self, find: Callable[[], Speaker]) -> None:
        rare = Backoff(RETRY_S, LONGEST_RETRY_S)
        for tries in itertools.count():
            await asyncio.sleep(RETRY_S if tries < QUICK_TRIES else rare.next_s())
            with suppress(ModelError):
                await in_thread(find)
                self.cause = None
                return
