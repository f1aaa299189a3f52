"""Find Wyoming services over zeroconf."""

import asyncio
from dataclasses import dataclass

from zeroconf import BadTypeInNameException, IPVersion, ServiceStateChange
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from nookvox.core.client import describe, offered_kinds
from nookvox.core.errors import PeerError
from nookvox.core.uri import Tcp
from nookvox.core.wire import connect

SERVICE_TYPE = "_wyoming._tcp.local."
BROWSE_S = 1.5  # long enough for the browser to ask twice
RESOLVE_S = 3


@dataclass(frozen=True)
class Found:
    name: str
    uri: str
    kinds: tuple[str, ...] = ()
    problem: str | None = None


def _asker() -> AsyncZeroconf:
    """Asks from a port of its own, so answers come straight back, and starts with no stale addresses."""
    try:
        return AsyncZeroconf(unicast=True, ip_version=IPVersion.V4Only)
    except (OSError, RuntimeError) as error:
        raise PeerError(f"cannot use zeroconf: {error}. Check the network, or give the service's address.") from None


async def locate(name: str) -> list[str]:
    """Where the service of this name answers right now."""
    async with _asker() as zeroconf:
        return await _resolve(zeroconf, name)


async def discover() -> list[Found]:
    names: set[str] = set()

    def seen(name: str, state_change: ServiceStateChange, **_: object) -> None:
        if state_change is not ServiceStateChange.Removed:
            names.add(name.removesuffix("." + SERVICE_TYPE))

    async with _asker() as zeroconf:
        async with AsyncServiceBrowser(zeroconf.zeroconf, SERVICE_TYPE, handlers=[seen]):
            await asyncio.sleep(BROWSE_S)
        return await asyncio.gather(*(_examine(zeroconf, name) for name in sorted(names)))


async def _resolve(zeroconf: AsyncZeroconf, name: str) -> list[str]:
    try:
        info = AsyncServiceInfo(SERVICE_TYPE, f"{name}.{SERVICE_TYPE}")
    except BadTypeInNameException:
        return []
    if not await info.async_request(zeroconf.zeroconf, RESOLVE_S * 1000) or not info.port:
        return []
    return [str(Tcp(address, info.port)) for address in info.parsed_addresses(IPVersion.V4Only)]


async def _examine(zeroconf: AsyncZeroconf, name: str) -> Found:
    """The records do not say what a service offers; only the service does."""
    found = Found(name, "", problem="it gave no address")
    for uri in await _resolve(zeroconf, name):
        try:
            with await connect(uri) as connection:
                return Found(name, uri, tuple(offered_kinds(await describe(connection))))
        except PeerError as error:
            found = Found(name, uri, problem=str(error))
    return found
