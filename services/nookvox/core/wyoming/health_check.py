"""Asks a Wyoming service whether it works, for `nookvox health`, the doctor, the page and satellites."""

from nookvox.core.errors import EngineError, PeerError
from nookvox.core.health import Health
from nookvox.core.terminal import printable
from nookvox.core.wyoming.client import describe, offered_kinds
from nookvox.core.wyoming.extensions import DescribeFields, InfoFields
from nookvox.core.wyoming.wire import Connection, connect


async def health_of(uri: str) -> str:
    """Describe what works at this address, or raise the cause. Another program's service is healthy if it answers."""
    with await connect(uri) as connection:
        info = await describe(connection)
    health = InfoFields.read(info).nookvox
    if health is None:
        return ", ".join(offered_kinds(info))
    if not health.healthy:
        raise EngineError(printable(f"{uri}: {health.detail}"))
    return printable(health.detail)


async def ask_health(connection: Connection, kind: str, limit_s: float, *, is_brief: bool = False) -> Health | None:
    """How the service of this kind is doing, or None for another program's. Unless brief, check that it is one."""
    info = await describe(connection, DescribeFields(health_of=kind, brief=is_brief), limit_s)
    if not (is_brief or info.get(kind)):
        raise PeerError(f"{connection.name} is some other service. Check its address.")
    return InfoFields.read(info).nookvox
