"""`nookvox discover` and `nookvox health`."""

import dataclasses
import json

from nookvox.core.errors import EngineError, SettingsError
from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming.client import describe, offered_kinds
from nookvox.core.wyoming.extensions import InfoFields
from nookvox.core.wyoming.wire import connect


def printable(text: object) -> str:
    """Names come from the network, and must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in str(text))


async def show_services(settings: Settings, as_json: bool) -> int:
    from nookvox.core.net.discover import discover

    if not settings.zeroconf:
        raise SettingsError("discover needs zeroconf, which the settings turn off. Add --zeroconf.")
    services = await discover()
    if as_json:
        print(json.dumps([dataclasses.asdict(found) for found in services], indent=2))
        return 0
    for found in services:
        print(printable(f"{found.name:<36} {found.uri:<28} {found.problem or ', '.join(found.kinds)}"))
    if not services:
        print("No Wyoming service answers. Zeroconf does not cross subnets, or Docker's default network.")
    return 0


async def health_of(uri: str) -> str:
    """What is working at this address. Other programs' services count as healthy if they answer."""
    with await connect(uri) as connection:
        info = await describe(connection)
    health = InfoFields.read(info).nookvox
    if health is None:
        return ", ".join(offered_kinds(info))
    if not health.healthy:
        raise EngineError(printable(f"{uri}: {health.detail}"))
    return printable(health.detail)


async def check_health(uri: str) -> int:
    print(f"ok: {await health_of(uri)}")
    return 0
