"""Finds the services over zeroconf, and remembers each by the name that it had when first chosen.

Any host on the network can advertise itself. Once a service is chosen, the room's sound goes to that name alone.
"""

import logging

from nookvox.core.errors import PeerError
from nookvox.core.net.discover import discover, locate
from nookvox.core.wyoming.wire import Connection, connect
from nookvox.satellite.state_store import StateStore

_log = logging.getLogger(__name__)

WORD_SERVER = "trained-words"  # a kind of its own: choosing it must not decide where the room's sound may go


class ServiceDirectory:
    """Connects to the chosen service of a kind, and chooses one at first use."""

    def __init__(self, store: StateStore) -> None:
        self._store = store

    async def connect(self, kind: str) -> Connection:
        name = self._store.current.services.get(kind) or await self._choose(kind)
        problem = "it does not answer on the network"
        # Asked anew each time: its last address may since have gone to another host.
        for uri in await locate(name):
            try:
                return await connect(uri, f"the {kind} service")
            except PeerError as error:
                problem = str(error).rstrip(".")
        raise PeerError(
            f"the {kind} service {name} is down: {problem}. To choose another, start the satellite once with --forget."
        )

    async def _choose(self, kind: str) -> str:
        # A search for the word server is repeated, so it leaves other programs in peace.
        offered, prefixes = ("wake", ("nookvox-wake", "nookvox-services")) if kind == WORD_SERVER else (kind, ("",))
        # A satellite lists the wake words that it knows, but does not serve them.
        offers = [each for each in await discover(prefixes) if offered in each.kinds and "satellite" not in each.kinds]
        if not offers:
            raise PeerError(f"no {kind} service is on the network. Start `nookvox {kind}`, or give --{kind}-uri.")
        chosen = min(offers, key=lambda found: not found.name.startswith("nookvox"))
        self._store.update(services=self._store.current.services | {kind: chosen.name})
        _log.info("Chose the %s service %s at %s", kind, chosen.name, chosen.uri)
        return chosen.name
