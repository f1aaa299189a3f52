"""Listens for clients of the ESPHome API, lets in those that are allowed, and ends each alone when it fails."""

import asyncio
import contextlib
import errno
import logging

from nookvox.core.errors import SettingsError
from nookvox.core.net.addresses import may_connect
from nookvox.core.net.listening import cannot_listen
from nookvox.core.net.uri import Tcp, parse_uri
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.links.esphome.connection import GREETING_S, ApiConnection, Device
from nookvox.satellite.links.esphome.identity import Identity
from nookvox.satellite.links.esphome.wire import ProtocolError, Wire

_log = logging.getLogger(__name__)

USUAL_PORT = 6053
SPARE_PORT_OFFSET, LAST_PORT = 10_000, 65_535
MAX_CLIENTS = 16
MAX_GREETING = 16  # past this, the oldest makes way, so that silent connections cannot lock Home Assistant out


class ApiServer:
    """The listening socket, and the connections that it has accepted."""

    def __init__(self, settings: Settings, identity: Identity, device: Device) -> None:
        self.address: Tcp | None = None
        self.connections: set[ApiConnection] = set()
        self._settings = settings
        self._identity = identity
        self._device = device
        self._listener: asyncio.Server | None = None
        self._handlers = Background()
        self._greeting: list[asyncio.StreamWriter] = []
        self._warning = WarnOnce(_log)

    async def start(self) -> None:
        for address in (addresses := _addresses_to_try(self._settings)):
            try:
                self._listener = await asyncio.start_server(self._accepted, address.host, address.port)
            except OSError as error:
                if error.errno != errno.EADDRINUSE or address == addresses[-1]:
                    message = cannot_listen("satellite", str(address), error)
                    raise SettingsError(message.replace("--uri", "--esphome-uri")) from None
            else:
                self.address = Tcp(address.host, self._listener.sockets[0].getsockname()[1])
                _log.info("The ESPHome API is on %s", self.address)
                if address != addresses[0]:
                    _log.warning("Port %d is taken. To choose this satellite's own, set --esphome-uri.", USUAL_PORT)
                return

    async def stop(self) -> None:
        if self._listener:
            self._listener.close()
        await self._handlers.stop()

    def _accepted(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        host = (writer.get_extra_info("peername") or [None])[0]
        if host and may_connect(host, self._settings.allow_from):
            self._handlers.start(self._serve(reader, writer, host))
            return
        if host:
            self._warning.warn(f"satellite: refused {host}. To let it in, add it to --allow-from.")
        writer.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, host: str) -> None:
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError):
            try:
                connection = await self._greet(reader, writer)
                if len(self.connections) >= MAX_CLIENTS:
                    raise ProtocolError(f"the satellite already has its limit of {MAX_CLIENTS} clients")
                self.connections.add(connection)
                try:
                    await connection.serve()
                finally:
                    self.connections.remove(connection)
            except ProtocolError as error:
                self._warning.warn(f"Ended the ESPHome connection from {host}: {error}.")

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> ApiConnection:
        self._greeting.append(writer)
        for oldest in self._greeting[:-MAX_GREETING]:
            oldest.close()
        try:
            async with asyncio.timeout(GREETING_S):
                wire = await Wire.accept(reader, writer, self._identity, self._device.keys.key)
                connection = ApiConnection(wire, self._device)
                await connection.greet()
        except TimeoutError:
            raise ProtocolError(f"it did not say Hello within {GREETING_S} s") from None
        finally:
            self._greeting.remove(writer)
        if wire.key != self._device.keys.key:
            raise ProtocolError("the key has changed since it connected")
        return connection


def _addresses_to_try(settings: Settings) -> list[Tcp]:
    """Unless it is given, the API is open to the same hosts as `uri`. A second satellite there takes another port."""
    if given := settings.satellite.esphome_uri:
        if not isinstance(address := parse_uri(given), Tcp):
            raise SettingsError("satellite: esphome_uri cannot be a Unix socket. Write tcp://HOST:PORT.")
        return [address]
    own = parse_uri(settings.satellite.uri)
    if isinstance(own, Tcp) and own.port:
        return [Tcp(own.host, port) for port in (USUAL_PORT, own.port + SPARE_PORT_OFFSET, 0) if port <= LAST_PORT]
    return [Tcp(own.host if isinstance(own, Tcp) else "127.0.0.1", 0)]
