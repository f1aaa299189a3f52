"""Finds Wyoming services and Home Assistant over zeroconf."""

import asyncio
from dataclasses import dataclass

from zeroconf import BadTypeInNameException, IPVersion, ServiceStateChange
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from nookvox.core.errors import PeerError
from nookvox.core.net.uri import Tcp
from nookvox.core.wyoming.client import describe, offered_kinds
from nookvox.core.wyoming.wire import connect

SERVICE_TYPE = "_wyoming._tcp.local."
HOME_ASSISTANT_TYPE = "_home-assistant._tcp.local."
BROWSE_S = 1.5  # long enough for the browser to ask twice
RESOLVE_S = 3


@dataclass(frozen=True)
class DiscoveredService:
    """A Wyoming service on the network, with the kinds that it offers or the reason why it did not answer."""

    name: str
    uri: str
    kinds: tuple[str, ...] = ()
    problem: str | None = None


def _query_zeroconf() -> AsyncZeroconf:
    """A new zeroconf client for queries. It has no stale cache, and answers come straight back to its own port."""
    try:
        return AsyncZeroconf(unicast=True, ip_version=IPVersion.V4Only)
    except (OSError, RuntimeError) as error:
        raise PeerError(f"cannot use zeroconf: {error}. Check the network, or give the service's address.") from None


async def locate(name: str) -> list[str]:
    """The URIs that the service of this zeroconf name announces right now."""
    async with _query_zeroconf() as zeroconf:
        return await _resolve(zeroconf, name)


async def discover(prefixes: tuple[str, ...] = ("",)) -> list[DiscoveredService]:
    """Browse the network, and ask each Wyoming service whose name begins like this what it offers."""
    async with _query_zeroconf() as zeroconf:
        names = [name for name in await _browse(zeroconf, SERVICE_TYPE) if name.startswith(prefixes)]
        return await asyncio.gather(*(_describe_service(zeroconf, name) for name in names))


async def home_assistants() -> dict[str, str | None]:
    """The address of each Home Assistant on the network, with the reason why it cannot be reached, or None."""
    problems: dict[str, str | None] = {}
    async with _query_zeroconf() as zeroconf:
        for name in await _browse(zeroconf, HOME_ASSISTANT_TYPE):
            for uri in (await _resolve(zeroconf, name, HOME_ASSISTANT_TYPE))[:1]:
                try:
                    (await connect(uri, "Home Assistant")).close()
                    problems[uri] = None
                except PeerError as error:
                    problems[uri] = str(error)
    return problems


async def _browse(zeroconf: AsyncZeroconf, service_type: str) -> list[str]:
    names: set[str] = set()

    def seen(name: str, state_change: ServiceStateChange, **_: object) -> None:
        if state_change is not ServiceStateChange.Removed:
            names.add(name.removesuffix("." + service_type))

    async with AsyncServiceBrowser(zeroconf.zeroconf, service_type, handlers=[seen]):
        await asyncio.sleep(BROWSE_S)
    return sorted(names)


async def _resolve(zeroconf: AsyncZeroconf, name: str, service_type: str = SERVICE_TYPE) -> list[str]:
    try:
        info = AsyncServiceInfo(service_type, f"{name}.{service_type}")
    except BadTypeInNameException:
        return []
    if not await info.async_request(zeroconf.zeroconf, RESOLVE_S * 1000) or not info.port:
        return []
    return [str(Tcp(address, info.port)) for address in info.parsed_addresses(IPVersion.V4Only)]


async def _describe_service(zeroconf: AsyncZeroconf, name: str) -> DiscoveredService:
    """Connect to a service and ask what it offers, which its zeroconf records do not say."""
    found = DiscoveredService(name, "", problem="it gave no address")
    for uri in await _resolve(zeroconf, name):
        try:
            with await connect(uri) as connection:
                return DiscoveredService(name, uri, tuple(offered_kinds(await describe(connection))))
        except PeerError as error:
            found = DiscoveredService(name, uri, problem=str(error))
    return found
