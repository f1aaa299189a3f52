"""One Wyoming endpoint: who gets in, and what every service answers in the same way."""

import asyncio
import dataclasses
import errno
import logging
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn, Protocol

from wyoming.error import Error
from wyoming.event import Event, Eventable
from wyoming.info import Info
from wyoming.ping import Pong

from nookvox.core import fields, limits
from nookvox.core.about import HEALTH_KEY, Health
from nookvox.core.addresses import may_connect
from nookvox.core.errors import NookvoxError, PeerError, RequestError, SettingsError
from nookvox.core.tasks import Background
from nookvox.core.uri import Tcp, Unix, parse_uri
from nookvox.core.wire import Connection, Reader, adopt, describe_error

_log = logging.getLogger(__name__)

MAX_REMEMBERED_STRANGERS = 100


class Service(Protocol):
    role: str

    async def start(self) -> None:
        """Return once requests can be served."""

    async def usable(self) -> None:
        """Return once it is worth advertising, if that is any later."""
        return

    async def stop(self) -> None: ...

    def info(self) -> Info: ...

    def health(self) -> Health: ...

    async def serve(self, client: "Client") -> None:
        """Handle one connection to its end. A NookvoxError becomes an `error` event, and closes it."""


class Client:
    """A service's view of one connection: `describe` and `ping` are already taken care of."""

    def __init__(self, connection: Connection, service: Service) -> None:
        self.connection = connection
        self._service = service

    async def read(self, limit_s: float | None = limits.IDLE_S, *, answer_pings: bool = True) -> Event | None:
        while event := await self.connection.read(limit_s):
            if event.type == "describe":
                info = self._service.info().event()
                info.data[HEALTH_KEY] = dataclasses.asdict(self._service.health())
                await self.send(info)
            elif event.type == "ping" and answer_pings:
                await self.pong(event)
            else:
                return event
        return None

    async def send(self, event: Eventable | Event) -> None:
        await self.connection.send(event)

    async def pong(self, ping: Event) -> None:
        await self.send(Pong(fields.optional(ping, "text", str)))

    async def leaves(self) -> NoReturn:
        """Race this against work that is wasted on a client that has gone."""
        await self.connection.peer_left.wait()
        raise PeerError(f"{self.connection.name} left during a request.")


class Server:
    def __init__(self, service: Service, allow_from: Sequence[str] = ("private",)) -> None:
        self.service = service
        self.address: Tcp | Unix | None = None
        self._allow_from = allow_from
        self._listener: asyncio.Server | None = None
        self._handlers = Background()
        self._clients = 0
        self._strangers: set[str] = set()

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
                _refuse_live_socket(self.address.path)
                self._listener = await loop.create_unix_server(self._protocol, self.address.path, start_serving=False)
        except OSError as error:
            raise self._cannot_listen(error) from None

    @property
    def bound_ipv4(self) -> str | None:
        """The one address that it listens on, unless it listens on all."""
        names = (
            [each.getsockname()[0] for each in self._listener.sockets if each.family == socket.AF_INET]
            if self._listener
            else []
        )
        return next((name for name in names if name != "0.0.0.0"), None)

    async def open(self) -> None:
        assert self._listener
        try:
            await self._listener.start_serving()
        except OSError as error:
            raise self._cannot_listen(error) from None

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
            if isinstance(self.address, Unix):
                Path(self.address.path).unlink(missing_ok=True)
        await self._handlers.stop()

    async def connect_inside(self) -> Connection:
        """A connection from within this process, which needs no address."""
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
        with connection:
            try:
                self._admit(host)
            except RequestError as refusal:
                await _part(connection, refusal)
                return
            self._clients += 1
            try:
                await self.service.serve(Client(connection, self.service))
                return
            except NookvoxError as error:
                # Home Assistant hangs up as a matter of course.
                level = logging.DEBUG if isinstance(error, PeerError) else logging.WARNING
                _log.log(level, "%s: %s", self.service.role, error)
                failure = error
            except Exception:
                _log.exception("%s: unexpected failure; please report it.", self.service.role)
                failure = NookvoxError(f"the {self.service.role} service failed unexpectedly. Its log has the cause.")
            finally:
                self._clients -= 1
            await _part(connection, failure)

    def _admit(self, host: str | None) -> None:
        if host and not may_connect(host, self._allow_from):
            if host not in self._strangers and len(self._strangers) < MAX_REMEMBERED_STRANGERS:
                self._strangers.add(host)
                _log.warning("%s: refused %s. To let it in, add it to --allow-from.", self.service.role, host)
            raise RequestError(f"{host} may not connect. Add it to the service's --allow-from.")
        if self._clients >= limits.MAX_CLIENTS:
            raise RequestError(f"the service already has its limit of {limits.MAX_CLIENTS} clients. Try again soon.")


async def listen_problem(role: str, uri: str) -> str | None:
    """Why this role could not listen there now."""
    address = parse_uri(uri)
    try:
        if isinstance(address, Tcp):
            loop = asyncio.get_running_loop()
            (await loop.create_server(asyncio.Protocol, address.host, address.port, start_serving=False)).close()
        else:
            _refuse_live_socket(address.path)
    except OSError as error:
        return cannot_listen(role, uri, error)
    return None


def cannot_listen(role: str, uri: str, error: OSError) -> str:
    fix = "Stop the program that is using it, or choose" if error.errno == errno.EADDRINUSE else "Choose"
    return f"{role}: cannot listen on {uri}: {describe_error(error)}. {fix} another --uri."


async def _part(connection: Connection, error: NookvoxError) -> None:
    connection.post(Error(str(error), error.code))
    await connection.linger()


def _refuse_live_socket(path: str) -> None:
    """asyncio replaces a Unix socket without asking whether it is in use."""
    with socket.socket(socket.AF_UNIX) as trial:
        if trial.connect_ex(path) == 0:
            raise OSError(errno.EADDRINUSE, "in use")
