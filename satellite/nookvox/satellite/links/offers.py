"""Decides which of the two links to Home Assistant are advertised, and advertises the ESPHome one.

With `home_assistant_link = "both"`, both are advertised until Home Assistant adds one, and the other is then withdrawn.
Having a key shows that ESPHome was added. Wyoming has nothing like it, and does not say when it is deleted. So it
counts as added while it is connected, and for a little longer.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import NoReturn

from nookvox.core.net.addresses import is_loopback, one_ipv4
from nookvox.core.net.advertise import advertise
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import first_of, forever
from nookvox.satellite.links.esphome.link import EsphomeLink
from nookvox.satellite.links.wyoming.link import WyomingLink
from nookvox.satellite.state_store import StateStore
from nookvox.satellite.turn.machine import Transition

ESPHOME_TYPE = "_esphomelib._tcp.local."
WYOMING_AWAY_S = 30
RECHECK_S = 5
# Home Assistant ignores our new address for as long as it believes in its old connection, and does not look again.
REPEAT_S, REPEAT_FOR_S = 20, 300


class Offers:
    """What is on offer to Home Assistant. `esphome` is None if the settings rule it out."""

    def __init__(
        self, settings: Settings, store: StateStore, wyoming: WyomingLink, esphome: EsphomeLink | None
    ) -> None:
        self._settings = settings
        self._store = store
        self._wyoming = wyoming
        self._esphome = esphome
        self._has_wyoming = settings.satellite.home_assistant_link != "esphome"
        self._esphome_seen_at = _now()
        self._wyoming_added_until = _now() + WYOMING_AWAY_S * store.current.added_over_wyoming

    def offers_wyoming(self) -> bool:
        return self._has_wyoming and not self._is_esphome_added

    def offers_esphome(self) -> bool:
        if self._wyoming.is_connected:
            self._wyoming_added_until = _now() + WYOMING_AWAY_S
        return self._is_esphome_added or not self._has_wyoming or _now() >= self._wyoming_added_until

    @property
    def was_added_over_wyoming(self) -> bool:
        """Whether Home Assistant has ever connected that way."""
        return self._store.current.added_over_wyoming

    def follow(self, _: Transition) -> None:
        if self._wyoming.is_connected and not self.was_added_over_wyoming:
            self._store.update(added_over_wyoming=True)

    async def until(self, holds: Callable[[], bool]) -> None:
        changed = asyncio.Event()
        with self._store.changes.subscribe(lambda _: changed.set()):
            while not holds():
                changed.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(RECHECK_S):
                        await changed.wait()

    async def advertise_esphome(self) -> NoReturn:
        link = self._esphome
        if not (link and link.address and self._settings.zeroconf) or is_loopback(link.address.host):
            await forever()
        host = str(self._settings.zeroconf_host or "") or one_ipv4(link.address.host)
        while True:
            await self.until(self.offers_esphome)
            properties = {"mac": link.identity.mac, "friendly_name": link.name.encode()[:200].decode(errors="ignore")}
            properties |= {"api_encryption": "Noise_NNpsk0_25519_ChaChaPoly_SHA256"} if link.has_key else {}
            await first_of(
                advertise(link.identity.name, link.address.port, host, ESPHOME_TYPE, properties),
                self._until_outdated(link),
            )

    @property
    def _is_esphome_added(self) -> bool:
        return self._esphome is not None and (self._esphome.has_key or self._esphome.is_ready)

    async def _until_outdated(self, link: EsphomeLink) -> None:
        had_key, began = link.has_key, _now()

        def is_outdated() -> bool:
            if link.is_ready or not link.has_key:
                self._esphome_seen_at = _now()
            repeats = max(began, self._esphome_seen_at) + REPEAT_S < _now() < self._esphome_seen_at + REPEAT_FOR_S
            return repeats or not self.offers_esphome() or link.has_key != had_key

        await self.until(is_outdated)


def _now() -> float:
    return asyncio.get_running_loop().time()
