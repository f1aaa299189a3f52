"""Tells Home Assistant's Supervisor where an add-on listens."""

import asyncio
import logging
import socket
from typing import NoReturn

import aiohttp

from nookvox.core.backoff import Backoff
from nookvox.core.errors import PeerError
from nookvox.core.net.uri import Tcp, parse_uri
from nookvox.core.tasks import forever
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming.client import describe
from nookvox.core.wyoming.wire import connect

_log = logging.getLogger(__name__)

POLL_S = 0.5
ANSWER_S = 30
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 60


async def announce(uri: str, supervisor: str, token: str) -> NoReturn:
    """Announce the add-on once its port answers, since Home Assistant connects as soon as the user accepts."""
    address = parse_uri(uri)
    assert isinstance(address, Tcp)
    while not await _answers(Tcp("127.0.0.1", address.port)):
        await asyncio.sleep(POLL_S)
    ours = Tcp(socket.gethostname(), address.port)
    by_hand = f"the Wyoming Protocol integration can also be added by hand, as {ours.host}, port {ours.port}"
    warning, backoff = WarnOnce(_log), Backoff(FIRST_RETRY_S, LONGEST_RETRY_S)
    while problem := await _post(ours, supervisor, token):
        warning.warn(f"Cannot tell Home Assistant about this add-on: {problem}. Trying again; {by_hand}.")
        await backoff.wait()
    _log.info("Home Assistant now offers %s under Settings, Devices & services", ours)
    await forever()


async def _answers(address: Tcp) -> bool:
    try:
        with await connect(str(address)) as connection:
            await describe(connection)
    except PeerError:
        return False
    return True


async def _post(ours: Tcp, supervisor: str, token: str) -> str | None:
    """Send the discovery message, and return the cause of a failure or None."""
    try:
        async with aiohttp.request(
            "POST",
            f"{supervisor}/discovery",
            json={"service": "wyoming", "config": {"uri": str(ours)}},
            headers={"Authorization": f"Bearer {token}"},
            timeout=aiohttp.ClientTimeout(total=ANSWER_S),
        ) as response:
            return None if response.ok else f"the Supervisor answered {response.status} {response.reason}"
    except (aiohttp.ClientError, TimeoutError) as error:
        return f"the Supervisor does not answer ({str(error) or 'timed out'})"
