"""Notices when Home Assistant is not there, or has not added this satellite."""

import asyncio
import logging
from collections.abc import Sequence

from nookvox.core.health import Part, Problem
from nookvox.core.net.addresses import is_loopback, is_own_address, one_ipv4, reachable_addresses
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.health.protocol import Watch
from nookvox.satellite.links.protocol import Link
from nookvox.satellite.state_store import StateStore

_log = logging.getLogger(__name__)

LOOK_EVERY_S = 1
AWAY_S = 5  # it hangs up and dials again now and then, which takes about three seconds
SILENT_S = 6.5  # on a sound connection, one side pings at least every three seconds
NOT_ADDED = (
    "Home Assistant has not added this satellite, so it can only tell the time and keep timers. "
    "Add it there under Settings, Devices & services."
)


class LinkWatch(Watch):
    """Looks at the links to Home Assistant. `has_own_assistant` means that commands are carried out without it."""

    def __init__(self, links: Sequence[Link], store: StateStore, *, has_own_assistant: bool) -> None:
        self._links = links
        self._store = store
        self._has_own_assistant = has_own_assistant
        self._problem: Problem | None = None
        self._warning = WarnOnce(_log)
        self._seen_at = 0.0

    def problem(self, has_home_assistant: bool) -> Problem | None:
        return self._problem

    async def run(self, control: Control) -> None:
        self._seen_at = _now()
        with control.subscribe(lambda _: self._look()):
            while True:
                self._look()
                await asyncio.sleep(LOOK_EVERY_S)

    def _look(self) -> None:
        self._problem = self._find_problem()
        if self._problem and not self._problem.is_warning:
            self._warning.warn(self._problem.cause)
        else:
            self._warning.resolve()

    def _find_problem(self) -> Problem | None:
        contacts = [contact for link in self._links if (contact := link.contact)]
        contact = min(contacts, key=lambda each: each.is_paused, default=None)
        if contact is None:
            if self._store.current.dialled_address is None and not any(link.has_key for link in self._links):
                return None if self._has_own_assistant else Problem(Part.LINK, NOT_ADDED, is_warning=True)
            if _now() - self._seen_at < AWAY_S:
                return None
            cause = f"Home Assistant is not connected. {self._advice()}"
            return Problem(Part.LINK, cause, is_warning=self._has_own_assistant)
        self._seen_at = _now()
        if contact.is_paused:
            cause = "Home Assistant's Mute switch for this satellite is on, so it takes no commands. Switch it off."
            return None if self._store.current.muted else Problem(Part.LINK, cause, self._has_own_assistant)
        if contact.silent_s > SILENT_S:
            return Problem(Part.LINK, f"Home Assistant has stopped answering. {self._advice()}")
        if contact.dialled != self._store.current.dialled_address:
            self._store.update(dialled_address=contact.dialled)
        return None

    def _advice(self) -> str:
        dialled = self._store.current.dialled_address
        if dialled and one_ipv4(dialled) and not (is_loopback(dialled) or is_own_address(dialled)):
            if not (addresses := reachable_addresses()):
                return "This satellite has no network address. Check its cable or Wi-Fi."
            return (
                f"This satellite's address has changed from {dialled} to {addresses[0]}. If Home Assistant does not "
                "follow, add the new one there, and have the router reserve it."
            )
        return (
            "Check that it is running and can reach this satellite. "
            "If you have deleted the satellite there, run `nookvox ctl forget-key`."
        )


def _now() -> float:
    return asyncio.get_running_loop().time()
