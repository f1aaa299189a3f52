"""Wyoming's framing, with limits. The wyoming package's own reader buffers whatever length a peer declares."""

import asyncio
import json
import os
import socket
import ssl
import time
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Self

from wyoming.event import Event, Eventable

from nookvox.core import limits
from nookvox.core.errors import PeerError, RequestError
from nookvox.core.net.uri import Tcp, parse_uri

CONNECT_S = 5
# Reading from a full buffer never suspends, so a fast sender would keep everyone else waiting.
TIME_SLICE_S = 0.002
BACKLOG_BYTES = 4096


def encode(event: Event) -> bytes:
    data = json.dumps(event.data).encode() if event.data else b""
    lengths = {"data_length": len(data), "payload_length": len(event.payload or b"")}
    header = {"type": event.type} | {name: length for name, length in lengths.items() if length}
    return b"".join([json.dumps(header).encode(), b"\n", data, event.payload or b""])


@dataclass(frozen=True)
class _Header:
    type: str
    data: dict[str, Any]
    data_length: int
    payload_length: int


async def read_event(reader: "Reader") -> Event | None:
    """The next event, or None at a clean end. A length is checked before anything of that length is read.

    A read that is cancelled loses nothing: the next one carries on with the same event.
    """
    reader.header = header = reader.header or await _read_header(reader)
    if header is None:
        return None
    try:
        body = await reader.readexactly(header.data_length + header.payload_length)
    except asyncio.IncompleteReadError:
        raise RequestError("the connection ended inside an event.") from None
    reader.header = None
    data = _json_object(body[: header.data_length], "data") if header.data_length else {}
    return Event(header.type, header.data | data, body[header.data_length :] or None)


async def _read_header(reader: "Reader") -> _Header | None:
    try:
        line = await reader.readline()
    except ValueError:
        raise RequestError(f"the header is over {limits.MAX_HEADER_BYTES} bytes. Send data with data_length.") from None
    if not line:
        return None
    header = _json_object(line, "header")
    if not isinstance(header.get("type"), str):
        raise RequestError('the header has no "type". Every Wyoming event needs one, as text.')
    data = header.get("data") or {}
    if not isinstance(data, dict):
        raise RequestError('"data" is not a JSON object.')
    data_length = _length(header, "data_length", limits.MAX_DATA_BYTES)
    return _Header(header["type"], data, data_length, _length(header, "payload_length", limits.MAX_PAYLOAD_BYTES))


def _json_object(raw: bytes, part: str) -> dict[str, Any]:
    try:
        value = json.loads(raw.decode())
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise RequestError(f"the {part} is not a JSON object: {raw[:40]!r}. This port speaks the Wyoming protocol.")
    return value


def _length(header: dict[str, Any], name: str, limit: int) -> int:
    value = 0 if header.get(name) is None else header[name]
    if type(value) is not int or not 0 <= value <= limit:
        raise RequestError(f'"{name}" is {value!r:.40}. Send a whole number from 0 to {limit}.')
    return value


class Reader(asyncio.StreamReader):
    """A stream reader that also tells when data arrives or the peer leaves, while nobody is reading."""

    _buffer: bytearray

    def __init__(self) -> None:
        super().__init__(limit=limits.MAX_HEADER_BYTES)
        self.peer_left = asyncio.Event()
        self.fed = asyncio.Event()
        self.fed_at = time.monotonic()
        self.header: _Header | None = None  # of the event whose body has not been read yet

    @property
    def waiting_bytes(self) -> int:
        return len(self._buffer)

    def feed_data(self, data: Any) -> None:
        super().feed_data(data)
        self.fed.set()
        self.fed_at = time.monotonic()

    def feed_eof(self) -> None:
        super().feed_eof()
        self.peer_left.set()

    def set_exception(self, exc: Any) -> None:
        super().set_exception(exc)
        self.peer_left.set()


class Connection:
    """One Wyoming connection. A lost or silent peer raises PeerError, and a malformed event RequestError."""

    def __init__(self, reader: Reader, writer: asyncio.StreamWriter, name: str, uri: str | None = None) -> None:
        self.name = name
        self.uri = uri  # that was dialled, if we did
        self.peer_left = reader.peer_left
        self._reader = reader
        self._writer = writer
        self._slice_began = time.monotonic()

    @property
    def has_backlog(self) -> bool:
        """Whether more has arrived than a live sender's next few chunks."""
        return self._reader.waiting_bytes > BACKLOG_BYTES

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._reader.fed_at

    @property
    def own_host(self) -> str:
        return own_host(self._writer)

    @property
    def has_unread(self) -> bool:
        return self._reader.waiting_bytes > 0

    async def more_arrives(self) -> None:
        """Return once there is something to read."""
        if not self.has_unread:
            self._reader.fed.clear()
            await self._reader.fed.wait()

    async def batch_reads(self, until: float) -> None:
        """Leave what arrives in the kernel until this time on the loop's clock, so that it costs one wake-up."""
        transport = self._writer.transport
        assert isinstance(transport, asyncio.ReadTransport)
        transport.pause_reading()
        try:
            await asyncio.sleep(until - asyncio.get_running_loop().time())
        finally:
            transport.resume_reading()

    async def yield_if_due(self) -> None:
        """Let other tasks run, if this connection has had its slice of time."""
        if time.monotonic() - self._slice_began > TIME_SLICE_S:
            await asyncio.sleep(0)
            self._slice_began = time.monotonic()

    async def read(self, limit_s: float | None) -> Event | None:
        await self.yield_if_due()
        try:
            async with asyncio.timeout(limit_s) as deadline:
                return await read_event(self._reader)
        except OSError as error:
            cause = f"sent nothing for {limit_s:g} s" if deadline.expired() else f"went away ({describe_error(error)})"
            raise PeerError(f"{self.name} {cause}.") from None

    def post(self, event: Eventable | Event) -> None:
        """Send an event without waiting. This is for single small ones."""
        if not self._writer.is_closing():
            self._writer.write(encode(event if isinstance(event, Event) else event.event()))

    async def send(self, event: Eventable | Event, stall_s: float | None = None) -> None:
        self.post(event)
        stall_s = stall_s or limits.STALL_S
        try:
            async with asyncio.timeout(stall_s):
                await self._writer.drain()
        except TimeoutError:
            raise PeerError(f"{self.name} has read nothing for {stall_s:g} s.") from None
        except OSError as error:
            raise PeerError(f"{self.name} went away ({describe_error(error)}).") from None

    async def linger(self) -> None:
        """End our side and discard unread input, which would reset the connection and lose our last event."""
        try:
            self._writer.write_eof()
            async with asyncio.timeout(1):
                while await self._reader.read(limits.MAX_HEADER_BYTES):
                    pass
        except OSError:
            pass

    def close(self) -> None:
        transport = self._writer.transport
        if transport.get_write_buffer_size():
            # close() waits for the buffer to empty, for ever if the peer has stopped reading.
            asyncio.get_running_loop().call_later(limits.STALL_S, transport.abort)
        transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self.close()


def own_host(writer: asyncio.StreamWriter) -> str:
    """The address of our end of a connection. A Unix socket's is empty."""
    name = writer.get_extra_info("sockname")
    return str(name[0]) if isinstance(name, tuple) else ""


def describe_error(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return "unknown host name"
    if isinstance(error, ssl.SSLError):
        return f"its certificate or encryption was not accepted ({error.reason})"
    return os.strerror(error.errno).lower() if error.errno else str(error) or "no answer"


async def connect(uri: str, name: str = "the service") -> Connection:
    address = parse_uri(uri)
    loop = asyncio.get_running_loop()
    reader = Reader()
    protocol = asyncio.StreamReaderProtocol(reader)
    try:
        async with asyncio.timeout(CONNECT_S):
            if isinstance(address, Tcp):
                transport, _ = await loop.create_connection(lambda: protocol, address.host, address.port)
            else:
                transport, _ = await loop.create_unix_connection(lambda: protocol, address.path)
    except OSError as error:
        raise PeerError(f"{name} at {uri}: {describe_error(error)}. Check that it is running.") from None
    return Connection(reader, asyncio.StreamWriter(transport, protocol, reader, loop), f"{name} at {uri}", uri)


async def adopt(end: socket.socket, name: str) -> Connection:
    """A connection on one end of a socket pair."""
    loop = asyncio.get_running_loop()
    reader = Reader()
    transport, protocol = await loop.create_unix_connection(lambda: asyncio.StreamReaderProtocol(reader), sock=end)
    return Connection(reader, asyncio.StreamWriter(transport, protocol, reader, loop), name)
