"""systemd's readiness and watchdog protocol."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable, Sequence
from typing import NoReturn

from nookvox.core.tasks import forever
from nookvox.core.wyoming.server import Service

STATUS_S = 2


async def report(services: Sequence[Service], is_alive: Callable[[], bool]) -> NoReturn:
    """Tell systemd of readiness and status. Feed its watchdog while the event loop runs and `is_alive` holds."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        await forever()
    watchdog_s = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
    _notify(address, "READY=1")
    try:
        while True:
            status = "; ".join(f"{service.role}: {service.health().summary}" for service in services)
            alive = watchdog_s and is_alive()
            _notify(address, f"STATUS={' '.join(status.split())[:1000]}" + ("\nWATCHDOG=1" if alive else ""))
            await asyncio.sleep(min(STATUS_S, watchdog_s / 4 or STATUS_S))
    finally:
        _notify(address, "STOPPING=1")


def _notify(address: str, message: str) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, contextlib.suppress(OSError):
        channel.setblocking(False)
        channel.sendto(message.encode(errors="replace"), "\0" + address[1:] if address[0] == "@" else address)
