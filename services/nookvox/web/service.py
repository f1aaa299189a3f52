"""The web role, put together from its settings."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic import ValidationError

from nookvox.core import reports
from nookvox.core.client import DESCRIBE_S, Connector
from nookvox.core.errors import SettingsError
from nookvox.core.server import Drain, cannot_listen, listen_problem
from nookvox.core.settings import Settings
from nookvox.core.tasks import Background
from nookvox.core.uri import Tcp, from_this_host, parse_uri
from nookvox.web import errors, names
from nookvox.web.access import Gate, add_headers
from nookvox.web.history import History
from nookvox.web.live import Live
from nookvox.web.monitoring import Monitoring
from nookvox.web.page_routes import FILES, PageRoutes
from nookvox.web.roles import Roles
from nookvox.web.shelf import Shelf
from nookvox.web.speech import Speech
from nookvox.web.transcriptions import Transcriptions
from nookvox.web.under_way import UnderWay

_log = logging.getLogger(__name__)

OPEN_PATHS = (*FILES, "/page/hello", "/healthz")
LAST_ANSWERS_S = 0.2  # an open page's stream would never end by itself
KEEP_ALIVE_S = 75


def check_settings(settings: Settings) -> None:
    Gate(settings)


@asynccontextmanager
async def serving(settings: Settings, neighbours: Mapping[str, Connector]) -> AsyncIterator[Drain]:
    """`neighbours` are the roles in this process. Await what it yields before they stop."""
    background = Background()
    app, listeners = _application(settings, Roles(settings, neighbours), background)
    under_way = UnderWay()
    app.middlewares.append(under_way.middleware)
    # A client that leaves takes its work with it. A compressed body would slip past the size limits.
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_quiet_logger(),
        handler_cancellation=True,
        auto_decompress=False,
        keepalive_timeout=KEEP_ALIVE_S,
        shutdown_timeout=LAST_ANSWERS_S,
    )
    async with AsyncExitStack() as stack:
        await runner.setup()
        stack.push_async_callback(background.stop)
        stack.push_async_callback(runner.cleanup)
        where = await _listen(runner, settings.web.uri, stack)
        try:
            inbox = stack.enter_context(reports.inbox(settings.data_dir))
        except OSError as error:
            _log.warning("web: no turns or stage times, as %s takes no socket: %s.", settings.data_dir, error.strerror)
        else:
            loop = asyncio.get_running_loop()
            loop.add_reader(inbox, _receive, inbox, listeners)
            stack.callback(loop.remove_reader, inbox)
        _log.info("web: ready on %s", where)
        yield partial(under_way.drain, runner)


Listeners = list[Callable[[reports.Report], None]]


def _application(settings: Settings, roles: Roles, background: Background) -> tuple[web.Application, Listeners]:
    gate, history, shelf = Gate(settings), History(settings), Shelf(settings, roles, background)
    monitoring, transcriptions, speech = Monitoring(roles), Transcriptions(roles), Speech(roles)
    page = PageRoutes(settings, gate, roles, history, shelf)
    app = web.Application(
        middlewares=[errors.as_json, gate.middleware(OPEN_PATHS)], client_max_size=errors.MAX_JSON_BYTES
    )
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.post("/v1/audio/transcriptions", transcriptions.create),
            web.post("/v1/audio/speech", speech.create),
            web.get("/v1/models", partial(names.list_models, roles)),
            web.post("/tts", speech.create_as_localai),
            web.get("/healthz", monitoring.healthz),
            web.get("/metrics", monitoring.metrics),
            *(web.get(path, page.file) for path in FILES),
            web.get("/page/hello", page.hello),
            web.get("/page/live", Live(roles, history, shelf).serve, allow_head=False),
            web.post("/page/satellite", page.command),
            web.post("/page/turns", page.keep_turns),
            web.post("/page/transcribe", transcriptions.try_out),
            web.get("/page/models", page.models),
            web.post("/page/models", page.change_models),
            web.post("/page/network", page.network),
        ]
    )
    return app, [history.add, monitoring.add]


async def _listen(runner: web.AppRunner, uri: str, stack: AsyncExitStack) -> str:
    address = parse_uri(uri)
    try:
        if isinstance(address, Tcp):
            await web.TCPSite(runner, address.host, address.port).start()
            return str(Tcp(address.host, runner.addresses[0][1])).replace("tcp:", "http:", 1)
        if problem := await listen_problem("web", uri):
            raise SettingsError(problem)
        await web.UnixSite(runner, address.path).start()
    except OSError as error:
        raise SettingsError(cannot_listen("web", uri, error)) from None
    stack.callback(Path(address.path).unlink, missing_ok=True)
    return uri


def _receive(inbox: socket.socket, listeners: Listeners) -> None:
    # A role of another release may report what this one does not know.
    with suppress(BlockingIOError, ValidationError):
        while True:
            report = reports.FORMAT.validate_json(inbox.recv(reports.MAX_BYTES))
            for listener in listeners:
                listener(report)


def _quiet_logger() -> logging.Logger:
    """aiohttp logs a traceback for whatever is not HTTP, such as a browser that tries HTTPS first."""
    logger = _log.getChild("http")
    logger.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))
    return logger


async def is_running(uri: str) -> bool:
    """Whether the web role is what holds this address."""
    address = from_this_host(uri)
    connector = None if isinstance(address, Tcp) else aiohttp.UnixConnector(address.path)
    base = str(address).replace("tcp:", "http:", 1) if isinstance(address, Tcp) else "http://localhost"
    with suppress(aiohttp.ClientError, TimeoutError, ValueError, TypeError):
        async with (
            aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(2 * DESCRIBE_S)) as session,
            session.get(f"{base}/healthz", allow_redirects=False) as response,
        ):
            return "roles" in await response.json()
    return False
