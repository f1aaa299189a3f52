"""Asks a Wyoming service whether it works, for `nookvox health` and the doctor."""

from nookvox.core.errors import EngineError
from nookvox.core.terminal import printable
from nookvox.core.wyoming.client import describe, offered_kinds
from nookvox.core.wyoming.extensions import InfoFields
from nookvox.core.wyoming.wire import connect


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
