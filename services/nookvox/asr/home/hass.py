"""Fetches the home's names from Home Assistant's WebSocket API, and again whenever they change."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from nookvox.asr.home.assist_names import assist_entities, clean_names
from nookvox.asr.home.names import MAX_NAMES, Home
from nookvox.core.errors import PeerError, SettingsError
from nookvox.core.net.home_assistant import Session, session_with
from nookvox.core.settings.schema import AsrSettings

ANSWER_S = 30
SETTLE_S = 1  # changes come in bursts
LOOK_AGAIN_S = 300  # for what sends no event, such as an entity without a unique id
CHANGES = (
    *(f"{kind}_registry_updated" for kind in ("entity", "device", "area", "floor")),
    *("automation_reloaded", "core_config_updated", "homeassistant_started"),
)


def token_of(settings: AsrSettings) -> str:
    """The token that the settings give, or else an empty text."""
    if path := settings.hass_token_file:
        if path.name.startswith("eyJ"):  # as every token of Home Assistant's does
            raise SettingsError("--hass-token-file was given a token. Give it a file, or use --hass-token.")
        try:
            token = path.read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise SettingsError(f"{path}: {cause}. It should hold Home Assistant's token.") from None
        if len(token.split()) != 1:
            raise SettingsError(f"{path}: it should hold Home Assistant's token, and nothing else.")
        return token
    return settings.hass_token.get_secret_value().strip() if settings.hass_token else ""


async def watch(address: str, token: str) -> AsyncGenerator[tuple[Home, list[str]]]:
    """Yield the names and the voice assistants' languages, anew after each change. It ends only with a PeerError."""
    async with session_with(address, token, ANSWER_S) as session:
        for event in CHANGES:
            await session.ask("subscribe_events", event_type=event)
        while True:
            # While it starts, most entities are missing, and the copy that we have is better.
            is_running = (await session.ask("get_config")).get("state", "RUNNING") == "RUNNING"
            if is_running:
                yield await _home(session), await _languages(session)
            await _wait_for_change(session, LOOK_AGAIN_S if is_running else 0)


async def _wait_for_change(session: Session, longest_s: float) -> None:
    """Any event that arrives counts as a change."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(0 if session.has_had_event else longest_s):
            await session.next_event()
    await asyncio.sleep(SETTLE_S)
    await session.ask("get_config")  # reads past the rest of the burst
    session.has_had_event = False


async def _home(session: Session) -> Home:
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


async def _languages(session: Session) -> list[str]:
    pipelines = (await session.ask("assist_pipeline/pipeline/list", optional=True) or {}).get("pipelines", [])
    return clean_names(*(pipeline.get("stt_language") or pipeline.get("language") for pipeline in pipelines))
