"""Tells Home Assistant's Supervisor where an add-on speaks Wyoming."""

import logging
import socket
from typing import Any

import aiohttp

from nookvox.core.backoff import Backoff
from nookvox.core.errors import PeerError
from nookvox.core.net.uri import Tcp
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming.server import Server

_log = logging.getLogger(__name__)

ANSWER_S = 30
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 60


async def announce(supervisor: str, token: str, server: Server) -> None:
    """Announce a server that is open, and withdraw that when it is no longer on offer."""
    if not isinstance(server.address, Tcp):
        return
    ours = Tcp(socket.gethostname(), server.address.port)
    while True:
        await server.service.offered()
        message_id = await _post(ours, supervisor, token)
        _log.info("Home Assistant now offers %s under Settings, Devices & services", ours)
        await server.service.withdrawn()
        # Home Assistant deletes an entry together with the message that it was made from.
        if server.service.has_been_added():
            return
        try:
            await _request("DELETE", f"{supervisor}/discovery/{message_id}", token)
        except PeerError as error:
            _log.warning("Cannot withdraw the Wyoming offer: %s. Ignore it in Home Assistant.", error)


async def _post(ours: Tcp, supervisor: str, token: str) -> object:
    """Send the discovery message until it is taken, and return its id."""
    by_hand = f"the Wyoming Protocol integration can also be added by hand, as {ours.host}, port {ours.port}"
    warning, backoff = WarnOnce(_log), Backoff(FIRST_RETRY_S, LONGEST_RETRY_S)
    message = {"service": "wyoming", "config": {"uri": str(ours)}}
    while True:
        try:
            return (await _request("POST", f"{supervisor}/discovery", token, message)).get("data", {}).get("uuid")
        except PeerError as error:
            warning.warn(f"Cannot tell Home Assistant about this add-on: {error}. Trying again; {by_hand}.")
        await backoff.wait()


async def _request(method: str, url: str, token: str, body: object = None) -> Any:
    headers, timeout = {"Authorization": f"Bearer {token}"}, aiohttp.ClientTimeout(total=ANSWER_S)
    try:
        async with aiohttp.request(method, url, json=body, headers=headers, timeout=timeout) as response:
            if not response.ok:
                raise PeerError(f"the Supervisor answered {response.status} {response.reason}")
            return await response.json(content_type=None) or {}
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise PeerError(f"the Supervisor does not answer ({str(error) or 'timed out'})") from None
