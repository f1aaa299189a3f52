"""A client of Home Assistant's WebSocket API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

import aiohttp

from nookvox.core.errors import PeerError
from nookvox.core.wyoming.wire import describe_error

MAX_MESSAGE_BYTES = 64 * 2**20
REFUSED_RETRY_S = 3600  # Home Assistant counts each refused token towards a ban of this address
GATEWAY_FAILURES = (502, 503, 504)  # the Supervisor, or another proxy, cannot reach Home Assistant


class RefusedTokenError(PeerError):
    """Home Assistant refused the token."""


class AwayError(PeerError):
    """Home Assistant has gone away as it does in a restart."""


class Session:
    """One WebSocket connection to Home Assistant."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse, limit_s: float) -> None:
        self._socket = socket
        self._limit_s = limit_s
        self._ids = count(1)
        self.has_had_event = False  # while it waited for an answer

    async def log_in(self, token: str) -> None:
        await self._socket.receive_json(timeout=self._limit_s)
        await self._socket.send_json({"type": "auth", "access_token": token})
        if (await self._socket.receive_json(timeout=self._limit_s))["type"] != "auth_ok":
            raise RefusedTokenError("it refused the token. Make a long-lived one under Profile, Security")

    async def ask(self, command: str, optional: bool = False, **fields: object) -> Any:
        """The result of a command. If an optional one fails, that is None."""
        number = next(self._ids)
        await self._socket.send_json({"id": number, "type": command, **fields})
        async with asyncio.timeout(self._limit_s):
            while (answer := await self._socket.receive_json()).get("id") != number or answer["type"] != "result":
                self.has_had_event = True
        if answer["success"] or optional:
            return answer.get("result")
        if answer["error"]["code"] == "unauthorized":
            raise PeerError("the token's user is not an administrator. Use the token of one")
        raise PeerError(f"{command} failed ({answer['error']['code']})")

    async def next_event(self) -> None:
        await self._socket.receive_json()


@asynccontextmanager
async def session_with(address: str, token: str, limit_s: float) -> AsyncIterator[Session]:
    """Log in for the length of the block. Any failure in it, an odd answer too, becomes a PeerError."""
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=limit_s)) as http,
            http.ws_connect(
                f"{address}/api/websocket",
                max_msg_size=MAX_MESSAGE_BYTES,
                heartbeat=60,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            ) as socket,
        ):
            session = Session(socket, limit_s)
            await session.log_in(token)
            yield session
    except aiohttp.WSServerHandshakeError as error:
        if error.status in GATEWAY_FAILURES:
            raise AwayError(f"it is not running (HTTP {error.status}). Look at its own log") from None
        raise PeerError(f"it answered {error.status}, not as Home Assistant does. Check --hass-api") from None
    except aiohttp.ClientConnectorError as error:
        raise PeerError(f"{describe_error(error.os_error)}. Check --hass-api, and that it is running") from None
    except (aiohttp.ClientError, OSError, TypeError):  # receive_json raises TypeError when the socket closes
        raise AwayError("the connection was lost") from None
    except (ValueError, LookupError, AttributeError):
        raise PeerError("its answer was not understood. Check --hass-api") from None
