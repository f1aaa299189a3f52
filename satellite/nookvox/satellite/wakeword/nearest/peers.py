"""Advertises this satellite to the others over zeroconf, and keeps the arbiter's list of them."""

import logging
import secrets
from functools import partial
from typing import NoReturn

from zeroconf import BadTypeInNameException, IPVersion, ServiceStateChange
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from nookvox.core.net.addresses import is_loopback, may_connect, one_ipv4
from nookvox.core.net.advertise import advertise
from nookvox.core.net.discover import RESOLVE_S
from nookvox.core.net.uri import Tcp, parse_uri
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background, forever
from nookvox.satellite.wakeword.nearest.arbiter import MAX_PEERS, Arbiter
from nookvox.satellite.wakeword.nearest.contest import Address

_log = logging.getLogger(__name__)

PEER_TYPE = "_nookvox._udp.local."


async def meet_peers(settings: Settings, arbiter: Arbiter) -> None:
    """Run until cancelled. A satellite that other hosts cannot reach, or that has no zeroconf, stays alone."""
    address = parse_uri(settings.satellite.uri)
    if not settings.zeroconf or not isinstance(address, Tcp) or is_loopback(address.host):
        return
    host = one_ipv4(address.host)
    try:
        port = arbiter.open(host or "0.0.0.0", address.port)
    except OSError as error:
        advice = "Free it, or give --uri another port. Until then, this satellite answers even if another is nearer."
        _log.warning("Cannot listen on UDP port %d: %s. %s", address.port, error.strerror, advice)
        return
    name = f"nookvox-peer-{secrets.token_hex(4)}"  # nobody keeps it, and a stored one could be copied
    try:
        following = partial(_follow, settings, arbiter, name)
        await advertise(name, port, str(settings.zeroconf_host or "") or host, PEER_TYPE, meanwhile=following)
    finally:
        arbiter.close()


async def _follow(settings: Settings, arbiter: Arbiter, own_name: str, zeroconf: AsyncZeroconf) -> NoReturn:
    found: dict[str, Address | None] = {}  # by name; None until it is resolved, and if it is not allowed
    lookups = Background()

    def publish() -> None:
        peers = frozenset(filter(None, found.values()))
        if peers != arbiter.peers:
            _log.info("Other satellites: %s", ", ".join(sorted(f"{host}:{port}" for host, port in peers)) or "none")
        arbiter.peers = peers

    async def resolve(name: str) -> None:
        try:
            info = AsyncServiceInfo(PEER_TYPE, name)
        except BadTypeInNameException:
            return
        if await info.async_request(zeroconf.zeroconf, RESOLVE_S * 1000) and info.port and name in found:
            allowed = (
                each for each in info.parsed_addresses(IPVersion.V4Only) if may_connect(each, settings.allow_from)
            )
            found[name] = next(((each, info.port) for each in allowed), None)
            publish()

    def changed(name: str, state_change: ServiceStateChange, **_: object) -> None:
        if state_change is ServiceStateChange.Removed:
            found.pop(name, None)
            publish()
        elif not name.startswith(own_name):
            found[name] = found.pop(name, None)
            if len(found) > MAX_PEERS:  # the oldest goes: a satellite that crashes leaves its name for an hour
                del found[next(iter(found))]
            lookups.start(resolve(name))

    try:
        async with AsyncServiceBrowser(zeroconf.zeroconf, PEER_TYPE, handlers=[changed]):
            await forever()
    finally:
        await lookups.stop()
        arbiter.peers = frozenset()
