"""Builds the watches of a satellite, and answers the doctor's requests."""

from collections.abc import Sequence

from nookvox.core.settings.schema import Settings
from nookvox.satellite.health.assistant_watch import AssistantWatch
from nookvox.satellite.health.link_watch import LinkWatch
from nookvox.satellite.health.protocol import Watch
from nookvox.satellite.health.service_watch import ServiceWatch, Watched
from nookvox.satellite.health.trial import Stage, Trial
from nookvox.satellite.links.protocol import Link
from nookvox.satellite.state_store import StateStore
from nookvox.satellite.turn.runtime import Runtime


class Diagnosis:
    """Adds a watch to the runtime for each part of the path that lies outside it."""

    def __init__(
        self,
        settings: Settings,
        runtime: Runtime,
        links: Sequence[Link],
        store: StateStore,
        services: Sequence[Watched],
    ) -> None:
        ours = settings.satellite
        self._runtime = runtime
        self._services = [ServiceWatch(service) for service in services]
        self._connectors = {each.kind: each.connector for each in services}
        has_own_assistant = bool(ours.handle_uri or ours.hass_token)
        watches: list[Watch] = [LinkWatch(links, store, has_own_assistant=has_own_assistant), *self._services]
        # Where Home Assistant detects the wake word, a run of its pipeline is always under way, and shows its faults.
        self._assistant = AssistantWatch(runtime.run_aside, self._services) if "wake" in self._connectors else None
        if self._assistant:
            watches.append(self._assistant)
        if ours.hass_token:
            from nookvox.satellite.health.api_watch import ApiWatch  # here, as aiohttp takes much memory

            changed = self._assistant.settings_changed if self._assistant else lambda: None
            watches.append(ApiWatch(ours.hass_api, ours.hass_token, changed, answers_commands=not ours.handle_uri))
        runtime.watches += watches

    async def check(self) -> None:
        """Try the two parts that give no sign of their state while nobody speaks."""
        await self._check_assistant()
        await self._runtime.try_speaker()

    async def trial(self) -> list[Stage]:
        runtime = self._runtime
        kinds = [watch.kind for watch in self._services if watch.kind == "wake" or not watch.is_missing]
        services = {kind: self._connectors[kind] for kind in kinds}
        return await Trial(runtime, runtime.run_aside, services, self._check_assistant, runtime.try_speaker).run()

    async def _check_assistant(self) -> bool:
        return self._assistant is not None and await self._assistant.check(self._runtime.status())
