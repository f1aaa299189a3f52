"""Runs roles until a signal arrives, for `nookvox run`, the commands of single roles and the add-ons."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any

from nookvox.core.data_folder import write_problem
from nookvox.core.net.addresses import is_loopback
from nookvox.core.net.uri import Tcp
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import all_of, first_of
from nookvox.core.wyoming.server import Drain, Server, Service
from nookvox.core.wyoming.shared_endpoint import SharedEndpoint, members
from nookvox.hosting import systemd
from nookvox.hosting.services import build_servers, hosted, needs_extra, web_beside
from nookvox.models.wake_words import STOP_ROLE

_log = logging.getLogger(__name__)

QUICK_DRAIN_S = 0.1

Announce = Callable[[Server], Coroutine[Any, Any, None]]


async def serve(settings: Settings, roles: Sequence[str], *, forget: bool, announce: Announce | None = None) -> int:
    """Run the roles. The first signal lets the requests in progress finish, and a second one does not wait.

    `announce` makes each Wyoming endpoint known, in place of zeroconf.
    """
    serving = asyncio.create_task(_serve(settings, roles, forget, announce or partial(_advertise, settings)))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        await serving
    return 0


async def _serve(settings: Settings, roles: Sequence[str], forget: bool, announce: Announce) -> None:
    if problem := write_problem(settings.data_dir):
        _log.warning("data folder: %s", problem)
    servers = await _build(settings, roles, forget)
    shared, uris = _share_endpoint(settings, servers, {role: getattr(settings, role).uri for role in roles})
    async with web_beside(settings, roles, servers) as drain_web, hosted(servers + shared, uris):
        services = [server.service for server in servers]
        try:
            await all_of(
                systemd.report(services, partial(_audio_flows, services)),
                *(announce(server) for server in servers + shared),
            )
        finally:
            if drain_web:
                await _drain(drain_web, [each for each in servers + shared if each.service.role != "satellite"])


async def _drain(drain_web: Drain, servers: Sequence[Server]) -> None:
    """Wait for the HTTP requests in progress. If they are slow, drain the servers meanwhile, under one deadline."""
    web = asyncio.ensure_future(drain_web())
    await asyncio.wait([web], timeout=QUICK_DRAIN_S)
    await asyncio.gather(web, *(server.drain() for server in servers if not web.done()))


def _share_endpoint(
    settings: Settings, servers: Sequence[Server], uris: dict[str, str]
) -> tuple[list[Server], dict[str, str]]:
    """Give services with the same URI one endpoint. Return its server, if any, and the URIs that are to be bound.

    Port 0 is never shared: it means a free port for each.
    """
    services = [server.service for server in servers if server.service.role != "satellite"]
    for uri in uris.values():
        sharing = [service for service in services if uris.get(service.role) == uri]
        if len(sharing) > 1 and not uri.endswith(":0"):
            endpoint = SharedEndpoint(sharing)
            others = {role: own for role, own in uris.items() if role not in endpoint.services}
            return [Server(endpoint, settings.allow_from)], others | {endpoint.role: uri}
    return [], uris


async def _build(settings: Settings, roles: Sequence[str], forget: bool) -> list[Server]:
    """A server for each role but web. A satellite also gets a wake service, if only for the stop word."""
    if "satellite" not in roles:
        return list((await build_servers(settings, roles, lasting=True)).values())
    with needs_extra("satellite"):
        from nookvox.satellite.service import SatelliteService
        from nookvox.satellite.wakeword.server_words import copy_missing_words
    if not (settings.satellite.wakes_on_device or "wake" in roles):
        # A settings file may be shared with the server, which alone has its folders and its engine.
        folders = [folder for folder in settings.wake.custom_model_dir if folder.is_dir()]
        wake = settings.wake.model_copy(update={"custom_model_dir": folders, "engine": "streaming"})
        settings = settings.model_copy(update={"wake": wake})
    await copy_missing_words(settings, forget=forget)
    own = ["wake"] if settings.satellite.wakes_on_device else [STOP_ROLE] if settings.satellite.stop_word else []
    servers = await build_servers(settings, [*roles, *own], lasting=True)
    in_process = {role: server.connect_inside for role, server in servers.items()}
    return [*servers.values(), Server(SatelliteService(settings, in_process, forget=forget), settings.allow_from)]


def _audio_flows(services: Sequence[Service]) -> bool:
    """Whether to feed systemd's watchdog: not while a microphone is dead, as a restart may mend that.

    An engine's failure does not count, because each engine has a supervisor of its own.
    """
    if any(service.role in ("asr", "tts") for service in services):
        return True  # other rooms depend on this process
    return all(getattr(service, "audio_flows", True) for service in services)


async def _advertise(settings: Settings, server: Server) -> None:
    """Announce the server over zeroconf, unless that is off or other hosts cannot reach it."""
    address = server.address
    if not settings.zeroconf or not isinstance(address, Tcp) or is_loopback(address.host):
        return
    from nookvox.core.net.advertise import advertise
    from nookvox.core.net.instance_name import instance_name

    chosen = (getattr(settings, service.role).zeroconf_name for service in members(server.service))
    name = next(filter(None, chosen), None) or instance_name(settings.data_dir, server.service.role, address.port)
    host = str(settings.zeroconf_host or "") or server.bound_ipv4
    # A satellite on a server with no microphone should not be offered to Home Assistant.
    await server.service.usable()
    while True:
        await server.service.offered()
        await first_of(advertise(name, address.port, host), server.service.withdrawn())
