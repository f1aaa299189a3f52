"""Sends the satellite's notices to a Wyoming event service, such as one that drives LEDs."""

import logging

from wyoming.event import Event

from nookvox.core.errors import PeerError
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming.wire import Connection, connect
from nookvox.satellite.control.notices import Notice, notices
from nookvox.satellite.feed import Feed
from nookvox.satellite.turn.machine import Transition

_log = logging.getLogger(__name__)

MAX_WAITING = 100


class EventService:
    """The client of `--event-uri`. It never holds the satellite up."""

    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._notices: Feed[Notice] = Feed(MAX_WAITING)
        self._warning = WarnOnce(_log)

    def follow(self, step: Transition) -> None:
        for notice in notices(step):
            self._notices.put(notice)

    async def run(self) -> None:
        """Send notices until cancelled. One that cannot be delivered is dropped: lights must not replay the past."""
        connection: Connection | None = None
        try:
            async for notice in self._notices:
                try:
                    if connection and connection.peer_left.is_set():
                        connection.close()
                        connection = None
                    connection = connection or await connect(self._uri, "the event service")
                    await connection.send(Event(notice.type, notice.data))
                    self._warning.resolve("The event service answers again.")
                except PeerError as error:
                    self._warning.warn(error)
                    if connection:
                        connection.close()
                    connection = None
                    self._notices.clear()
        finally:
            if connection:
                connection.close()
