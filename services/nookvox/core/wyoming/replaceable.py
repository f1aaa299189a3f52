"""A service that another can replace while it runs, with no connection closed and no request cut short."""

import asyncio
from abc import abstractmethod
from collections import Counter

from wyoming.event import Event
from wyoming.info import Info

from nookvox.core.health import Health
from nookvox.core.tasks import Background, all_of, first_of
from nookvox.core.wyoming.server import Client, Service

RETIRE_CHECK_S = 0.2


class RequestService(Service):
    """A service that keeps nothing of a connection between its requests."""

    openers: tuple[str, ...]  # the types of the events that begin a request

    @abstractmethod
    async def answer(self, client: Client, event: Event) -> Event | None:
        """Serve the request that begins with this event. Return the next one's first, if that has been read."""

    async def serve(self, client: Client) -> None:
        following = None
        while event := following or await client.next_request(*self.openers):
            following = await self.answer(client, event)


class ReplaceableService(RequestService):
    """Passes each request to the current service. One that has been replaced is stopped after its last request."""

    def __init__(self, first: RequestService) -> None:
        self.role, self.openers = first.role, first.openers
        self._current = first
        self._retiring: set[RequestService] = set()
        self._requests: Counter[RequestService] = Counter()  # in progress
        self._was_replaced = asyncio.Event()
        self._background = Background()

    async def start(self) -> None:
        await self._current.start()

    async def usable(self) -> None:
        await first_of(self._current.usable(), self._until_replaced())

    async def stop(self) -> None:
        await self._background.stop()
        await all_of(*(service.stop() for service in (self._current, *self._retiring)))

    def info(self) -> Info:
        return self._current.info()

    def health(self) -> Health:
        return self._current.health()

    async def answer(self, client: Client, event: Event) -> Event | None:
        service = self._current
        self._requests[service] += 1
        try:
            return await service.answer(client, event)
        finally:
            self._requests[service] -= 1

    def replace(self, started: RequestService) -> None:
        """Give all requests from now on to a service that is ready for them."""
        old, self._current = self._current, started
        self._retiring.add(old)
        self._was_replaced.set()
        self._background.start(self._retire(old))

    async def _until_replaced(self) -> None:
        await self._was_replaced.wait()

    async def _retire(self, service: RequestService) -> None:
        while self._requests[service]:
            await asyncio.sleep(RETIRE_CHECK_S)
        await service.stop()
        self._retiring.remove(service)
        del self._requests[service]
