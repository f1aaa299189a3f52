"""`nookvox discover` and `nookvox health`."""

import dataclasses
import json

from nookvox.core.errors import SettingsError
from nookvox.core.settings.schema import Settings
from nookvox.core.terminal import printable
from nookvox.core.wyoming.health_check import health_of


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


async def check_health(uri: str) -> int:
    print(f"ok: {await health_of(uri)}")
    return 0
