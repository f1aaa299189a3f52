"""Assembles the web role: its routes, its listener, and the inbox for the other roles' reports."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from aiohttp import web
from pydantic import ValidationError

from nookvox.core.ipc import reports
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.server import Drain
from nookvox.models.catalogue import Catalogue
from nookvox.models.training import Trainer
from nookvox.web import errors
from nookvox.web.access import AccessControl, add_headers
from nookvox.web.api.listings import Listings
from nookvox.web.api.monitoring import Monitoring
from nookvox.web.api.speech import SpeechRoutes
from nookvox.web.api.transcriptions import TranscriptionRoutes
from nookvox.web.dashboard.history import History
from nookvox.web.dashboard.live_updates import LiveUpdates
from nookvox.web.dashboard.model_manager import ModelManager
from nookvox.web.dashboard.routes import FILES, PageRoutes
from nookvox.web.dashboard.training import Training
from nookvox.web.listener import listening
from nookvox.web.roles import Roles

_log = logging.getLogger(__name__)

OPEN_PATHS = (*FILES, "/page/hello", "/healthz", "/v1/audio/models", "/v1/audio/voices")

Listeners = list[Callable[[reports.Report], None]]


@asynccontextmanager
async def serving(
    settings: Settings,
    in_process: Mapping[str, Connector],
    catalogues: Sequence[Catalogue],
    new_trainer: Callable[[], Trainer],
) -> AsyncIterator[Drain]:
    """Run the web role beside the roles of `in_process`. Await the function that it yields before they stop."""
    background = Background()
    app, listeners = _application(settings, Roles(settings, in_process), catalogues, new_trainer, background)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(background.stop)
        where, drain = await stack.enter_async_context(listening(app, settings.web.uri))
        try:
            inbox = stack.enter_context(reports.inbox(settings.data_dir))
        except OSError as error:
            _log.warning("web: no turns or stage times, as %s takes no socket: %s.", settings.data_dir, error.strerror)
        else:
            loop = asyncio.get_running_loop()
            loop.add_reader(inbox, _receive, inbox, listeners)
            stack.callback(loop.remove_reader, inbox)
        _log.info("web: ready on %s", where)
        yield drain


def _application(
    settings: Settings,
    roles: Roles,
    catalogues: Sequence[Catalogue],
    new_trainer: Callable[[], Trainer],
    background: Background,
) -> tuple[web.Application, Listeners]:
    """The HTTP application, and the functions that want each report."""
    access, history = AccessControl(settings), History(settings)
    models = ModelManager(settings.data_dir, catalogues, roles, background)
    monitoring, transcriptions, speech = Monitoring(roles), TranscriptionRoutes(roles), SpeechRoutes(roles)
    page, training = PageRoutes(settings, access, roles, history, models), Training(new_trainer, roles, background)
    live = LiveUpdates(settings.data_dir, roles, history, models, training)
    listings = Listings(roles, access, catalogues)
    app = web.Application(
        middlewares=[errors.as_json, access.middleware(OPEN_PATHS)], client_max_size=errors.MAX_JSON_BYTES
    )
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.post("/v1/audio/transcriptions", transcriptions.create),
            web.post("/v1/audio/speech", speech.create),
            web.get("/v1/models", listings.models),
            web.get("/v1/models/{name:.+}", listings.model),
            web.get("/v1/audio/models", listings.speech_models),
            web.get("/v1/audio/voices", listings.voices),
            web.post("/tts", speech.create_as_localai),
            web.get("/healthz", monitoring.healthz),
            web.get("/metrics", monitoring.metrics),
            *(web.get(path, page.file) for path in FILES),
            web.get("/page/hello", page.hello),
            web.get("/page/live", live.serve, allow_head=False),
            web.post("/page/satellite", page.command),
            web.post("/page/turns", page.keep_turns),
            web.post("/page/transcribe", transcriptions.create_for_page),
            web.get("/page/models", page.models),
            web.post("/page/models", page.change_models),
            web.post("/page/choice", page.choose),
            web.post("/page/training", training.start),
            web.post("/page/training/cancel", training.cancel),
            web.get("/page/training/sample", training.sample),
            web.post("/page/try-word", training.try_word),
            web.post("/page/network", page.network),
        ]
    )
    return app, [history.add, monitoring.add]


def _receive(inbox: socket.socket, listeners: Listeners) -> None:
    """Pass each waiting report to the listeners."""
    # A role of another release may report what this one does not know.
    with suppress(BlockingIOError, ValidationError):
        while True:
            report = reports.FORMAT.validate_json(inbox.recv(reports.MAX_BYTES))
            for listener in listeners:
                listener(report)
