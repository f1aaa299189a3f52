"""Tracks the HTTP requests in progress, so that they can finish when nookvox is told to stop."""

import asyncio
import logging

from aiohttp import web
from aiohttp.typedefs import Handler

from nookvox.core import limits

_log = logging.getLogger(__name__)


class InFlightRequests:
    """The POST requests that have not been answered yet."""

    def __init__(self) -> None:
        self._requests: set[asyncio.Future[None]] = set()

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method != "POST":  # such as an open page's stream, which never ends
            return await handler(request)
        answered = asyncio.get_running_loop().create_future()
        self._requests.add(answered)
        try:
            return await handler(request)
        finally:
            self._requests.remove(answered)
            answered.set_result(None)

    async def drain(self, listener: asyncio.Server) -> None:
        """Stop accepting connections, and wait for the requests in progress."""
        listener.close()
        if self._requests:
            _log.info("web: stopping, once %d requests have finished", len(self._requests))
            await asyncio.wait(self._requests, timeout=limits.DRAIN_S)
