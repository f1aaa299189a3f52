"""A service for the length of one command, such as `nookvox say`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.wire import connect
from nookvox.hosting.services import build_servers, hosted


@asynccontextmanager
async def reach_service(settings: Settings, role: str, uri: str | None) -> AsyncIterator[Connector]:
    """Yield a connector to the service at `uri`, or, with no URI, to one that runs in this process meanwhile."""
    if uri:
        yield partial(connect, uri, f"the {role} service")
        return
    server = (await build_servers(settings, [role]))[role]
    async with hosted([server], {}):
        yield server.connect_inside
