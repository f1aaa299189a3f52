"""Announces a service over zeroconf for as long as it runs."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Coroutine
from typing import Any

from zeroconf import IPVersion
from zeroconf.asyncio import AsyncServiceInfo, AsyncZeroconf

from nookvox.core.net.addresses import reachable_addresses
from nookvox.core.net.discover import SERVICE_TYPE
from nookvox.core.tasks import first_of, forever
from nookvox.core.warn_once import WarnOnce

_log = logging.getLogger(__name__)

ADDRESS_CHECK_S = 5


async def advertise(
    name: str,
    port: int,
    address: str | None,
    kind: str = SERVICE_TYPE,
    properties: dict[str, str] | None = None,
    meanwhile: Callable[[AsyncZeroconf], Coroutine[Any, Any, None]] = lambda _: forever(),
) -> None:
    """Announce a service until cancelled, then withdraw it. With no `address`, follow this host's as they change.

    `meanwhile` may use the same zeroconf client. It is cancelled and run again when the addresses change.
    """
    warning = WarnOnce(_log)
    while True:
        addresses = reachable_addresses()
        try:
            if not addresses:
                raise OSError("this host has no network address yet")
            # Closing withdraws the announcement. The next round opens sockets on the interfaces as they then are.
            async with AsyncZeroconf(ip_version=IPVersion.V4Only) as zeroconf:
                await _register(zeroconf, name, port, [address] if address else addresses, kind, properties or {})
                warning.resolve()
                await first_of(_until_changed(addresses), meanwhile(zeroconf))
        except OSError as error:
            warning.warn(f"Cannot advertise {name}: {error}. Trying again; it can still be added by address.")
            await asyncio.sleep(ADDRESS_CHECK_S)


async def _until_changed(addresses: list[str]) -> None:
    while reachable_addresses() == addresses:
        await asyncio.sleep(ADDRESS_CHECK_S)


async def _register(
    zeroconf: AsyncZeroconf, name: str, port: int, addresses: list[str], kind: str, properties: dict[str, str]
) -> None:
    # The host name is random: the machine's own belongs to its mDNS daemon, and a stored one could be copied.
    server = f"nookvox-{secrets.token_hex(4)}.local."
    info = AsyncServiceInfo(
        kind, f"{name}.{kind}", port, properties=properties, parsed_addresses=addresses, server=server
    )
    await zeroconf.async_register_service(info, allow_name_change=True)
    if info.get_name() != name:
        _log.warning(
            "Another host already uses the name %s. If this data folder is a copy, delete identity.json in it.", name
        )
    _log.info("Advertising %s at %s, port %d", info.get_name(), ", ".join(addresses), port)
