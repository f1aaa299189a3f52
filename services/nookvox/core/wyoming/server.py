"""The server's side of Wyoming: listening, access control, the answers that all services share, and stopping.

A `Server` wraps one `Service`. It binds, opens once the service has started, and passes each connection to the service
as a `Client`. To stop, it drains (no new clients; requests in progress finish) and then closes.
"""

import asyncio
import contextlib
import logging
import socket
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path
from typing import NoReturn, Protocol

from wyoming.error import Error
from wyoming.event import Event, Eventable
from wyoming.info import Info
from wyoming.ping import Pong

from nookvox.core import limits
from nookvox.core.errors import NookvoxError, PeerError, RequestError, SettingsError
from nookvox.core.health import Health
from nookvox.core.net.addresses import is_loopback, may_connect
from nookvox.core.net.listening import cannot_listen, refuse_live_socket
from nookvox.core.net.uri import Tcp, Unix, parse_uri
from nookvox.core.tasks import Background, forever
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.extensions import DescribeFields, InfoFields
from nookvox.core.wyoming.wire import Connection, Reader, adopt

_log = logging.getLogger(__name__)

FIRST_REQUEST_S = 2  # how long a stopping server waits for a new client to begin its request

Drain = Callable[[], Awaitable[None]]


class Service(Protocol):
    """What a role implements in order to be served at a Wyoming endpoint."""

    role: str

    async def start(self) -> None:
        """Return once requests can be served."""

    async def usable(self) -> None:
        """Return once the service should be advertised, which may be later than its start."""
        return

    async def offered(self) -> None:
        """Return once Home Assistant should be offered this endpoint."""
        return

    async def withdrawn(self) -> None:
        """Return once it no longer should."""
        await forever()

    def has_been_added(self) -> bool:
        """Whether Home Assistant may have an entry for this endpoint."""
        return True

    async def stop(self) -> None: ...

    def info(self) -> Info: ...

    def trained_words(self) -> dict[str, str]:
        """The checksum of each wake word that satellites may fetch, by name."""
        return {}

    def health(self) -> Health: ...

    def health_of(self, role: str | None) -> Health:
        """The health of one role, where several share this endpoint."""
        return self.health()

    async def serve(self, client: "Client") -> None:
        """Handle one connection to its end. A NookvoxError becomes an `error` event, and closes it."""


class Client:
    """One connection, as a service sees it. `describe` and `ping` are answered here."""

    def __init__(self, connection: Connection, service: Service, is_on_this_host: bool = False) -> None:
        self.connection = connection
        self.is_on_this_host = is_on_this_host
        self.connected_at = time.monotonic()
        self.in_request = False
        self.told_to_stop = False
        # On a shared endpoint, `read` keeps an event for another service as pending, and returns None to this one.
        self.other_services_events: Collection[str] = ()
        self.pending_event: Event | None = None
        self._service = service

    async def next_request(self, *first_types: str) -> Event | None:
        """Wait for an event that begins a request. Return None at the end, or if the server is stopping."""
        if self.told_to_stop and self.in_request:
            return None
        self.in_request = False
        while (event := await self.read()) and event.type not in first_types:
            pass
        self.in_request = event is not None
        return event

    async def read(self, limit_s: float | None = limits.IDLE_S, *, answer_pings: bool = True) -> Event | None:
        """The next event that is for the service, or None at the end of the connection."""
        while event := self.pending_event or await self.connection.read(limit_s):
            if event.type in self.other_services_events:
                self.pending_event = event
                return None
            self.pending_event = None
            if event.type == "describe":
                await self.send(self._info(DescribeFields.read(event.data)))
            elif event.type == "ping" and answer_pings:
                await self.pong(event)
            else:
                return event
        return None

    async def send(self, event: Eventable | Event) -> None:
        await self.connection.send(event)

    def _info(self, asked: DescribeFields) -> Event:
        health = self._service.health_of(asked.health_of)
        if asked.brief:
            return InfoFields(nookvox=health).add_to(Info())
        return InfoFields(nookvox=health, trained_words=self._service.trained_words()).add_to(self._service.info())

    async def pong(self, ping: Event) -> None:
        await self.send(Pong(fields.optional(ping, "text", str)))

    async def leaves(self) -> NoReturn:
        """Raise PeerError when the client disconnects. Race it against work that would then be wasted."""
        await self.connection.peer_left.wait()
        raise PeerError(f"{self.connection.name} left during a request.")


class Server:
    """Accepts the connections of one service."""

    def __init__(self, service: Service, allow_from: Sequence[str] = ("private",)) -> None:
        self.service = service
        self.address: Tcp | Unix | None = None
        self._allow_from = allow_from
        self._listener: asyncio.Server | None = None
        self._handlers = Background()
        self._clients: dict[Client, asyncio.Task[None]] = {}
        self._refusals = WarnOnce(_log)
        self._has_drained = False

    async def bind(self, uri: str) -> None:
        """Claim the address before models load, so that a clash shows at once. Nothing is accepted until `open`."""
        loop = asyncio.get_running_loop()
        self.address = parse_uri(uri)
        try:
            if isinstance(self.address, Tcp):
                host, port = self.address.host, self.address.port
                self._listener = await loop.create_server(self._protocol, host, port, start_serving=False)
                self.address = Tcp(host, self._listener.sockets[0].getsockname()[1])
            else:
                refuse_live_socket(self.address.path)
                self._listener = await loop.create_unix_server(self._protocol, self.address.path, start_serving=False)
        except OSError as error:
            raise self._cannot_listen(error) from None

    @property
    def bound_ipv4(self) -> str | None:
        """The IPv4 address that the server is bound to, or None if it listens on all."""
        names = (
            [each.getsockname()[0] for each in self._listener.sockets if each.family == socket.AF_INET]
            if self._listener
            else []
        )
        return next((name for name in names if name != "0.0.0.0"), None)

    async def open(self) -> None:
        """Begin to accept connections."""
        assert self._listener
        try:
            await self._listener.start_serving()
        except OSError as error:
            raise self._cannot_listen(error) from None

    async def drain(self) -> None:
        """Stop accepting, let the requests in progress finish, and end the other connections."""
        if self._has_drained:
            return
        self._has_drained = True
        await self._accept_backlog()
        if busy := sum(client.in_request for client in self._clients):
            _log.info("%s: stopping, once %d requests have finished", self.service.role, busy)
        await asyncio.gather(*(self._finish_client(client, task) for client, task in self._clients.items()))

    async def close(self) -> None:
        """Stop listening, and end every connection at once."""
        self._stop_listening()
        await self._handlers.stop()

    def _stop_listening(self) -> None:
        if self._listener:
            self._listener.close()
            self._listener = None
            if isinstance(self.address, Unix):
                Path(self.address.path).unlink(missing_ok=True)

    async def _accept_backlog(self) -> None:
        """Close the port, but accept the connections that wait in its backlog.

        The kernel would reset them. They have already connected, so no proxy would send them to another replica.
        """
        if not self._listener or not self._listener.is_serving():
            return
        loop = asyncio.get_running_loop()
        for listener in self._listener.sockets:
            loop.remove_reader(listener.fileno())
        await asyncio.sleep(0)  # asyncio drops a connection that it has accepted, but not yet set up
        listeners, waiting = [listener.dup() for listener in self._listener.sockets], []
        self._stop_listening()
        for listener in listeners:
            with listener, contextlib.suppress(OSError):
                while True:
                    waiting.append(listener.accept()[0])
        for accepted in waiting:
            await loop.connect_accepted_socket(self._protocol, accepted)
        await asyncio.sleep(0.01)  # for their handlers to start

    async def _finish_client(self, client: Client, handler: asyncio.Task[None]) -> None:
        """End one connection of a server that is stopping, once its request has finished or run out of time."""
        client.told_to_stop = True
        await asyncio.wait([handler], timeout=max(0, client.connected_at + FIRST_REQUEST_S - time.monotonic()))
        if client.in_request and not handler.done():
            await asyncio.wait([handler], timeout=limits.DRAIN_S)
            if not handler.done():
                _log.warning("%s: gave up on a request after %g s, to stop.", self.service.role, limits.DRAIN_S)
                client.connection.post(Error("the service had to stop. Send the request again.", NookvoxError.code))
        handler.cancel()

    async def connect_inside(self) -> Connection:
        """Connect to the service from within this process, over a socket pair. It needs no address."""
        ours, theirs = socket.socketpair()
        self._handlers.start(self._serve(await adopt(ours, "the client in this process")))
        return await adopt(theirs, f"the {self.service.role} service in this process")

    def _cannot_listen(self, error: OSError) -> SettingsError:
        return SettingsError(cannot_listen(self.service.role, str(self.address), error))

    def _protocol(self) -> asyncio.Protocol:
        reader = Reader()

        def accepted(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            peer = writer.get_extra_info("peername")
            host = peer[0] if isinstance(peer, tuple) else None
            if host is None and isinstance(self.address, Tcp):
                writer.close()  # reset before we could ask who it was
                return
            self._handlers.start(self._serve(Connection(reader, writer, f"the client {host or 'on this host'}"), host))

        return asyncio.StreamReaderProtocol(reader, accepted)

    async def _serve(self, connection: Connection, host: str | None = None) -> None:
        """Run the service on one connection, and turn a failure into an `error` event."""
        with connection:
            try:
                self._check_access(host)
            except RequestError as refusal:
                await _send_error_and_linger(connection, refusal)
                return
            client, handler = Client(connection, self.service, not host or is_loopback(host)), asyncio.current_task()
            assert handler
            self._clients[client] = handler
            try:
                await self.service.serve(client)
                if client.told_to_stop:
                    await connection.linger()
                return
            except NookvoxError as error:
                # Home Assistant often disconnects in mid-request, so that is no warning.
                level = logging.DEBUG if isinstance(error, PeerError) else logging.WARNING
                _log.log(level, "%s: %s", self.service.role, error)
                failure = error
            except Exception:
                _log.exception("%s: unexpected failure; please report it.", self.service.role)
                failure = NookvoxError(f"the {self.service.role} service failed unexpectedly. Its log has the cause.")
            finally:
                del self._clients[client]
            await _send_error_and_linger(connection, failure)

    def _check_access(self, host: str | None) -> None:
        if host and not may_connect(host, self._allow_from):
            self._refusals.warn(f"{self.service.role}: refused {host}. To let it in, add it to --allow-from.")
            raise RequestError(f"{host} may not connect. Add it to the service's --allow-from.")
        if len(self._clients) >= limits.MAX_CLIENTS:
            raise RequestError(f"the service already has its limit of {limits.MAX_CLIENTS} clients. Try again soon.")


async def _send_error_and_linger(connection: Connection, error: NookvoxError) -> None:
    connection.post(Error(str(error), error.code))
    await connection.linger()
