"""The web role's listening socket, with its limit on connections."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.http import HttpProcessingError

from nookvox.core.errors import SettingsError
from nookvox.core.net.listening import cannot_listen, listen_problem
from nookvox.core.net.uri import Tcp, from_this_host, parse_uri
from nookvox.core.wyoming.client import DESCRIBE_S
from nookvox.core.wyoming.server import Drain
from nookvox.web.errors import ApiError
from nookvox.web.in_flight import InFlightRequests

_log = logging.getLogger(__name__)
# aiohttp logs a traceback for whatever is not HTTP, such as a browser that tries HTTPS first.
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

MAX_CONNECTIONS = 200  # the other roles in this process need file descriptors too
IDLE_S = 75
SHUTDOWN_S = 0.2  # an open page's stream would never end by itself


class _RejectAsBusy(asyncio.Protocol):
    """Answers a connection past the limit with 503, and closes it."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        body = json.dumps(ApiError(503, "busy", f"{MAX_CONNECTIONS} connections are open. Try again soon.").body())
        transport.write(f"HTTP/1.0 503 Service Unavailable\r\nContent-Type: application/json\r\n\r\n{body}".encode())
        transport.close()


@asynccontextmanager
async def listening(app: web.Application, uri: str) -> AsyncIterator[tuple[str, Drain]]:
    """Serve the application at this URI. Yield the address to show to people, and the function that drains it."""
    in_flight = InFlightRequests()
    app.middlewares.append(in_flight.middleware)
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_log,
        handler_cancellation=True,  # a client that leaves takes its work with it
        auto_decompress=False,  # a compressed body would slip past the stated length
        keepalive_timeout=IDLE_S,
        shutdown_timeout=SHUTDOWN_S,
    )

    def protocol() -> asyncio.Protocol:
        assert runner.server
        is_full = sum(each.transport is not None for each in runner.server.connections) >= MAX_CONNECTIONS
        return _RejectAsBusy() if is_full else runner.server()

    address, loop = parse_uri(uri), asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            if isinstance(address, Tcp):
                server = await loop.create_server(protocol, address.host, address.port)
                shown = _url(Tcp(address.host, server.sockets[0].getsockname()[1]))
            elif problem := await listen_problem("web", uri):
                raise SettingsError(problem)
            else:
                server, shown = await loop.create_unix_server(protocol, address.path), uri
                stack.callback(Path(address.path).unlink, missing_ok=True)
        except OSError as error:
            raise SettingsError(cannot_listen("web", uri, error)) from None
        stack.callback(server.close)
        yield shown, partial(in_flight.drain, server)


async def is_running(uri: str) -> bool:
    """Whether the program that listens at this URI is nookvox's web role."""
    address = from_this_host(uri)
    connector = None if isinstance(address, Tcp) else aiohttp.UnixConnector(address.path)
    base = _url(address) if isinstance(address, Tcp) else "http://localhost"
    with suppress(aiohttp.ClientError, TimeoutError, ValueError, TypeError):
        async with (
            aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(2 * DESCRIBE_S)) as session,
            session.get(f"{base}/healthz", allow_redirects=False) as response,
        ):
            return "roles" in await response.json()
    return False


def _url(address: Tcp) -> str:
    return str(address).replace("tcp:", "http:", 1)
