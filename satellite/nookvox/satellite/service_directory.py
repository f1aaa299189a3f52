"""Finds the services over zeroconf, and remembers each by the name that it had when first chosen.

Any host on the network can advertise itself. Once a service is chosen, the room's sound goes to that name alone.
"""

import logging
from contextlib import suppress

from nookvox.core.errors import PeerError
from nookvox.core.net.discover import DiscoveredService, discover, locate
from nookvox.core.wyoming.wire import Connection, connect
from nookvox.satellite.state_store import StateStore

_log = logging.getLogger(__name__)

# These are kinds of their own: choosing one must not decide where the room's sound may go.
WORD_SERVER, WATCHED = "trained-words", "watched-"
OURS = "nookvox"  # how the names of our own services begin


class NoServiceError(PeerError):
    """No service of a kind is set or can be found, and none has been seen before."""


class ServiceDirectory:
    """Connects to the chosen service of a kind, and chooses one at first use."""

    def __init__(self, store: StateStore) -> None:
        self._store = store
        self._other_programs: dict[str, str] = {}  # where each was last watched, which saves searching again

    async def connect(self, kind: str) -> Connection:
        if (name := self._store.current.services.get(kind)) is None:
            # A search for the word server is repeated, so it leaves other programs in peace.
            found = await (_find("wake", "nookvox-wake", "nookvox-services") if kind == WORD_SERVER else _find(kind))
            self._remember(kind, name := found.name)
            _log.info("Chose the %s service %s at %s", kind, name, found.uri)
        return await _connect_by_name(kind, name)

    async def connect_to_watch(self, kind: str) -> Connection:
        """Connect to the service that has been chosen, or else to the one that would be. This chooses nothing.

        One of ours that has been seen before counts as down while it is away, unless another has taken its place.
        """
        known = self._store.current.services
        if kind in known:
            return await _connect_by_name(kind, known[kind])
        if WATCHED + kind not in known:
            with suppress(KeyError, PeerError):
                return await connect(self._other_programs[kind], f"the {kind} service")
            found = await _find(kind)
        else:
            try:
                return await _connect_by_name(kind, known[WATCHED + kind])
            except PeerError as down:
                try:
                    found = await _find(kind, OURS)
                except NoServiceError:
                    raise down from None
        if found.name.startswith(OURS):
            self._remember(WATCHED + kind, found.name)
        else:
            self._other_programs[kind] = found.uri
        return await connect(found.uri, f"the {kind} service {found.name}")

    async def connect_to_guess(self, kind: str, uri: str) -> Connection:
        """Connect, for a watch, to a service that may not be installed. Once it has been seen, it counts as down."""
        try:
            connection = await connect(uri, f"the {kind} service")
        except PeerError as error:
            raise error if WATCHED + kind in self._store.current.services else NoServiceError(str(error)) from None
        self._remember(WATCHED + kind, uri)
        return connection

    def _remember(self, kind: str, name: str) -> None:
        self._store.update(services=self._store.current.services | {kind: name})


async def _find(kind: str, *prefixes: str) -> DiscoveredService:
    # A satellite lists the wake words that it knows, but does not serve them.
    offers = [
        each for each in await discover(prefixes or ("",)) if kind in each.kinds and "satellite" not in each.kinds
    ]
    if not offers:
        raise NoServiceError(f"no {kind} service is on the network. Start `nookvox {kind}`, or give --{kind}-uri.")
    return min(offers, key=lambda found: not found.name.startswith(OURS))


async def _connect_by_name(kind: str, name: str) -> Connection:
    problem = "it does not answer on the network"
    # Asked anew each time: its last address may since have gone to another host.
    for uri in await locate(name):
        try:
            return await connect(uri, f"the {kind} service {name}")
        except PeerError as error:
            problem = str(error).removeprefix(f"the {kind} service {name} ").partition(". ")[0]
    raise PeerError(
        f"the {kind} service {name} is down: {problem}. Start it, or if it is gone for good, run "
        "`nookvox ctl forget-services`."
    )
