"""The event stream that keeps an open page up to date. With no page open, no role is asked anything."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from aiohttp import web

from nookvox.core.data_folder import folder_problems
from nookvox.core.errors import PeerError
from nookvox.core.tasks import Background, in_thread
from nookvox.web.dashboard.history import History
from nookvox.web.dashboard.model_manager import ModelManager
from nookvox.web.dashboard.training import Training
from nookvox.web.errors import ApiError
from nookvox.web.roles import CACHE_S, Roles
from nookvox.web.streaming import Message, stream_events

MAX_PAGES = 16
MAX_WAITING = 50
STATUS_S = 2  # also tells the page that the connection lives
SATELLITE_RETRY_S = 1


class LiveUpdates:
    """Serves each open page one stream that merges the roles' statuses, the satellite, turns and long jobs."""

    def __init__(
        self, data_dir: Path, roles: Roles, history: History, models: ModelManager, training: Training
    ) -> None:
        self._data_dir = data_dir
        self._training = training
        self._roles = roles
        self._history = history
        self._models = models
        self._pages = 0

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if self._pages >= MAX_PAGES:
            raise ApiError(429, "busy", f"{MAX_PAGES} pages are open already. Close one.")
        self._pages += 1
        try:
            return await stream_events(request, self._messages())
        finally:
            self._pages -= 1

    async def _messages(self) -> AsyncGenerator[Message, None]:
        waiting: asyncio.Queue[Message] = asyncio.Queue(MAX_WAITING)

        async def forward(source: AsyncIterator[Message]) -> None:
            async for message in source:
                await waiting.put(message)

        sources = Background()
        try:
            followed = self._history.follow(), self._training.follow()
            for source in (self._services(), self._satellite(), self._downloads(), *followed):
                sources.start(forward(source))
            while True:
                yield await waiting.get()
        finally:
            await sources.stop()

    async def _services(self) -> AsyncIterator[Message]:
        while True:
            yield await self._services_now()
            await asyncio.sleep(STATUS_S)

    async def _services_now(self) -> Message:
        statuses = await self._roles.statuses()
        # A satellite that answers sends its problems in its own stream, which is quicker.
        problems = [problem for each in statuses if not each.health.problems for problem in each.problems]
        problems += await in_thread(partial(folder_problems, self._data_dir))
        services = [asdict(status) for status in statuses]
        return {"type": "services", "services": services, "problems": [asdict(each) for each in problems]}

    async def _satellite(self) -> AsyncIterator[Message]:
        while True:
            with suppress(PeerError):
                async with aclosing(self._roles.satellite.follow({"command": "gauges"})) as readings:
                    async for reading in readings:
                        yield reading
            yield {"type": "no-satellite"}
            await asyncio.sleep(SATELLITE_RETRY_S)

    async def _downloads(self) -> AsyncIterator[Message]:
        before = None
        async for now in self._models.follow():
            chosen = [choice["name"] for choice in now["choices"].values()]
            if before not in (None, chosen):
                # The services' news goes first, or the page would mark the old model as in use for a moment.
                await asyncio.sleep(CACHE_S)
                yield await self._services_now()
            before = chosen
            yield {"type": "downloads", "downloads": now}
