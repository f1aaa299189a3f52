"""Fetches the home's names from Home Assistant's WebSocket API, and again whenever they change."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from itertools import count
from typing import Any

import aiohttp

from nookvox.asr.home.assist_names import assist_entities, clean_names
from nookvox.asr.home.names import MAX_NAMES, Home
from nookvox.core.errors import PeerError
from nookvox.core.wyoming.wire import describe_error

ANSWER_S = 30
SETTLE_S = 1  # changes come in bursts
LOOK_AGAIN_S = 300  # for what sends no event, such as an entity without a unique id
MAX_MESSAGE_BYTES = 64 * 2**20
GATEWAY_FAILURES = (502, 503, 504)  # the Supervisor, or another proxy, cannot reach Home Assistant
CHANGES = (
    *(f"{kind}_registry_updated" for kind in ("entity", "device", "area", "floor")),
    *("automation_reloaded", "core_config_updated", "homeassistant_started"),
)


class RefusedError(PeerError):
    """Home Assistant refused the token."""


class AwayError(PeerError):
    """Home Assistant has gone away as it does in a restart."""


class _Session:
    """One WebSocket connection to Home Assistant. Any event that arrives counts as a change."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._ids = count(1)
        self.has_changed = False

    async def log_in(self, token: str) -> None:
        await self._socket.receive_json(timeout=ANSWER_S)
        await self._socket.send_json({"type": "auth", "access_token": token})
        if (await self._socket.receive_json(timeout=ANSWER_S))["type"] != "auth_ok":
            raise RefusedError("it refused the token. Make a long-lived one under Profile, Security")

    async def ask(self, command: str, optional: bool = False, **fields: object) -> Any:
        number = next(self._ids)
        await self._socket.send_json({"id": number, "type": command, **fields})
        async with asyncio.timeout(ANSWER_S):
            while (answer := await self._socket.receive_json()).get("id") != number or answer["type"] != "result":
                self.has_changed = True
        if answer["success"] or optional:
            return answer.get("result")
        if answer["error"]["code"] == "unauthorized":
            raise PeerError("the token's user is not an administrator. Use the token of one")
        raise PeerError(f"{command} failed ({answer['error']['code']})")

    async def wait_for_change(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0 if self.has_changed else LOOK_AGAIN_S):
                await self._socket.receive_json()
        await asyncio.sleep(SETTLE_S)
        await self.ask("get_config")  # reads past the rest of the burst
        self.has_changed = False


async def watch(address: str, token: str) -> AsyncGenerator[tuple[Home, list[str]]]:
    """Yield the names and the voice assistants' languages, anew after each change. It ends only with a PeerError."""
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=ANSWER_S)) as http,
            http.ws_connect(f"{address}/api/websocket", max_msg_size=MAX_MESSAGE_BYTES, heartbeat=60) as socket,
        ):
            session = _Session(socket)
            await session.log_in(token)
            for event in CHANGES:
                await session.ask("subscribe_events", event_type=event)
            while True:
                # While it starts, most entities are missing, and the copy that we have is better.
                if (await session.ask("get_config")).get("state", "RUNNING") == "RUNNING":
                    yield await _home(session), await _languages(session)
                else:
                    session.has_changed = True
                await session.wait_for_change()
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


async def _home(session: _Session) -> Home:
    # Home Assistant decides what is exposed by default only when its agent first needs the names.
    await session.ask("conversation/prepare", optional=True)
    exposed = (await session.ask("homeassistant/expose_entity/list"))["exposed_entities"]
    states = [
        each for each in await session.ask("get_states") if exposed.get(each["entity_id"], {}).get("conversation")
    ]
    entries = await session.ask("config/entity_registry/get_entries", entity_ids=[each["entity_id"] for each in states])
    entities = list(assist_entities(states, entries, await session.ask("config/device_registry/list")))
    areas, floors = [
        [
            clean_names(place["name"], *place.get("aliases", []))
            for place in await session.ask(f"config/{kind}_registry/list")
        ]
        for kind in ("area", "floor")
    ]
    triggers = (await session.ask("conversation/sentences/list", optional=True) or {}).get("trigger_sentences", [])
    if len(entities) > MAX_NAMES:
        raise PeerError(f"it exposes more than the limit of {MAX_NAMES} entities. Expose fewer")
    return Home(areas=areas, floors=floors, entities=entities, triggers=triggers)


async def _languages(session: _Session) -> list[str]:
    pipelines = (await session.ask("assist_pipeline/pipeline/list", optional=True) or {}).get("pipelines", [])
    return clean_names(*(pipeline.get("stt_language") or pipeline.get("language") for pipeline in pipelines))
