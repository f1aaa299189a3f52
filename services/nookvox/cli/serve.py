"""`nookvox run`, and the commands for single roles."""

import asyncio
import logging
import signal
from collections.abc import Sequence
from functools import partial

from nookvox.cli.hosting import build_services, hosted, needs_extra, web_beside
from nookvox.core import systemd
from nookvox.core.addresses import is_loopback
from nookvox.core.server import Server, Service
from nookvox.core.settings import Settings
from nookvox.core.tasks import all_of, first_of
from nookvox.core.uri import Tcp

_log = logging.getLogger(__name__)


async def serve(settings: Settings, roles: Sequence[str], *, forget: bool) -> int:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await first_of(_serve(settings, roles, forget), stop.wait())
    return 0


async def _serve(settings: Settings, roles: Sequence[str], forget: bool) -> bool:
    servers = await _build(settings, roles, forget)
    uris = {role: getattr(settings, role).uri for role in roles}
    async with web_beside(settings, roles, servers), hosted(servers, uris):
        services = [server.service for server in servers]
        await all_of(
            systemd.report(services, partial(_audio_flows, services)),
            *(_advertise(settings, server) for server in servers),
        )
    return True


async def _build(settings: Settings, roles: Sequence[str], forget: bool) -> list[Server]:
    if "satellite" not in roles:
        return [
            Server(service, settings.allow_from)
            for service in (await build_services(settings, roles, lasting=True)).values()
        ]
    with needs_extra("satellite"):
        from nookvox.satellite.service import SatelliteService, wakes_on_device
    services = await build_services(settings, [*roles, *["wake"] * wakes_on_device(settings.satellite)], lasting=True)
    servers = [Server(service, settings.allow_from) for service in services.values()]
    neighbours = {server.service.role: server.connect_inside for server in servers}
    return [*servers, Server(SatelliteService(settings, neighbours, forget=forget), settings.allow_from)]


def _audio_flows(services: Sequence[Service]) -> bool:
    """A restart may mend a microphone. It would do nothing for an engine, which has a supervisor of its own."""
    return all(getattr(service, "audio_flows", True) for service in services)


async def _advertise(settings: Settings, server: Server) -> None:
    address = server.address
    if not settings.zeroconf or not isinstance(address, Tcp) or is_loopback(address.host):
        return
    from nookvox.core.advertise import advertise, instance_name

    role = server.service.role
    name = getattr(settings, role).zeroconf_name or instance_name(settings.data_dir, role, address.port)
    # A satellite on a server with no microphone should not be offered to Home Assistant.
    await server.service.usable()
    await advertise(name, address.port, str(settings.zeroconf_host or "") or server.bound_ipv4)
