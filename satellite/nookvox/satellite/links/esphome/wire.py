"""The ESPHome API's framing, in plain text or encrypted with Noise. Every length is checked before it is read.

A plain frame is a zero byte, then the length and the message's number as varints, then the message. A Noise frame is a
one, a 16-bit length and a body. Decrypted, that body is the number and the length in 16 bits each, then the message.

A Noise client opens with an empty frame and its half of the handshake. We answer with our name, and then with our half
or the cause of a failure. Without a key we take plain text, and Noise with a key of zeros, over which one can be set.
"""

import asyncio
import struct
from typing import Self

from cryptography.exceptions import InvalidTag
from google.protobuf.message import DecodeError
from noise.connection import NoiseConnection
from noise.exceptions import NoiseInvalidMessage, NoiseValueError

from nookvox.core.errors import PeerError
from nookvox.core.wyoming.wire import own_host
from nookvox.satellite.links.esphome.identity import KEY_BYTES, Identity
from nookvox.satellite.links.esphome.messages import NUMBERS, TYPES, Message

PLAIN, NOISE = 0, 1
SUITE = b"Noise_NNpsk0_25519_ChaChaPoly_SHA256"
PROLOGUE = b"NoiseAPIInit"
ZERO_KEY = bytes(KEY_BYTES)
WRONG_KEY = b"Handshake MAC failure"  # clients look for these very words

MAX_MESSAGE_BYTES = 65_515  # what fits in a Noise frame
MAX_HANDSHAKE_BYTES = 128
MAX_VARINT_BYTES = 3
MAX_UNSENT_BYTES = 2 * 1024 * 1024

_HEADER = struct.Struct(">HH")


class ProtocolError(PeerError):
    """A client has broken the rules, or has the wrong key. Its connection is ended."""


class Wire:
    """One connection's messages. The end of the connection raises EOFError or OSError."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.key: bytes | None = None  # that the client has proved, unless it is the one of zeros
        self._reader = reader
        self._writer = writer
        self._noise: NoiseConnection | None = None
        self._read_ahead = b""

    @classmethod
    async def accept(
        cls, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, identity: Identity, key: bytes | None
    ) -> Self:
        """Learn from its first byte how the client talks, and shake hands if that is with Noise."""
        self = cls(reader, writer)
        self._read_ahead = await reader.readexactly(1)
        if self._read_ahead[0] == NOISE:
            await self._shake_hands(identity, key)
        elif key:
            self._write_noise_frame(b"\x01Bad indicator byte")
            raise ProtocolError("it talks in plain text, but the satellite has a key")
        return self

    @property
    def own_host(self) -> str:
        return own_host(self._writer)

    async def read(self) -> Message | None:
        """The next message, or None for one of a kind that is newer than our library."""
        number, content = await (self._read_encrypted(self._noise) if self._noise else self._read_plain())
        try:
            return TYPES[number].FromString(content) if number in TYPES else None  # type: ignore[attr-defined]
        except DecodeError:
            raise ProtocolError(f"its {TYPES[number].__name__} is damaged") from None

    def send(self, message: Message) -> None:
        """Send without waiting. A client that reads nothing is disconnected."""
        number, content = NUMBERS[type(message)], message.SerializeToString()
        if self._writer.is_closing():
            return
        if len(content) > MAX_MESSAGE_BYTES or self._writer.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self._writer.transport.abort()
        elif self._noise:
            self._write_noise_frame(self._noise.encrypt(_HEADER.pack(number, len(content)) + content))
        else:
            self._writer.write(bytes([PLAIN]) + _varint(len(content)) + _varint(number) + content)

    async def _shake_hands(self, identity: Identity, key: bytes | None) -> None:
        hello = await self._read_noise_frame(MAX_HANDSHAKE_BYTES)
        self._write_noise_frame(f"\x01{identity.name}\0{identity.mac}\0".encode())
        noise = NoiseConnection.from_name(SUITE)
        noise.set_as_responder()
        noise.set_psks(key or ZERO_KEY)
        noise.set_prologue(PROLOGUE + len(hello).to_bytes(2) + hello)
        noise.start_handshake()
        theirs = await self._read_noise_frame(MAX_HANDSHAKE_BYTES)
        try:
            if theirs[:1] != b"\0":
                raise ValueError
            noise.read_message(theirs[1:])
            ours = noise.write_message()
        except InvalidTag:
            self._write_noise_frame(b"\x01" + WRONG_KEY)
            raise ProtocolError("its key is not the satellite's") from None
        except (ValueError, NoiseValueError):
            self._write_noise_frame(b"\x01Handshake error")
            raise ProtocolError("its handshake is damaged") from None
        self._write_noise_frame(b"\0" + ours)
        self._noise, self.key = noise, key

    async def _read_plain(self) -> tuple[int, bytes]:
        await self._expect_indicator(PLAIN)
        if (length := await self._read_varint()) > MAX_MESSAGE_BYTES:
            raise ProtocolError(f"it sent a message of {length} bytes, and the limit is {MAX_MESSAGE_BYTES}")
        return await self._read_varint(), await self._reader.readexactly(length)

    async def _read_encrypted(self, noise: NoiseConnection) -> tuple[int, bytes]:
        try:
            body = noise.decrypt(await self._read_noise_frame())
            number, length = _HEADER.unpack_from(body)
        except (NoiseInvalidMessage, struct.error):
            raise ProtocolError("a frame is damaged, or out of order") from None
        if length != len(body) - _HEADER.size:
            raise ProtocolError("a message is not as long as its header says")
        return number, body[_HEADER.size :]

    async def _read_noise_frame(self, most_bytes: int = 0xFFFF) -> bytes:
        await self._expect_indicator(NOISE)
        if (length := int.from_bytes(await self._reader.readexactly(2))) > most_bytes:
            raise ProtocolError(f"it sent a handshake of {length} bytes, and the limit is {most_bytes}")
        return await self._reader.readexactly(length)

    async def _expect_indicator(self, indicator: int) -> None:
        first, self._read_ahead = self._read_ahead or await self._reader.readexactly(1), b""
        if first[0] != indicator:
            raise ProtocolError("it does not speak the ESPHome API")

    async def _read_varint(self) -> int:
        value = 0
        for place in range(MAX_VARINT_BYTES):
            (byte,) = await self._reader.readexactly(1)
            value |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return value
        raise ProtocolError("a number in a frame's header is too large")

    def _write_noise_frame(self, body: bytes) -> None:
        self._writer.write(bytes([NOISE]) + len(body).to_bytes(2) + body)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
