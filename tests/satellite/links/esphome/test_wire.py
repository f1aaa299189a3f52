"""The ESPHome API's parser, on whatever a peer may send. The client's side is made with its libraries."""

import asyncio
from contextlib import suppress
from itertools import pairwise

import pytest
from aioesphomeapi._frame_helper.packets import make_plain_text_packets
from hypothesis import given, settings
from hypothesis import strategies as st
from noise.connection import NoiseConnection

from nookvox.satellite.links.esphome.identity import Identity
from nookvox.satellite.links.esphome.messages import NUMBERS, api
from nookvox.satellite.links.esphome.wire import MAX_MESSAGE_BYTES, ProtocolError, Wire

KEY = bytes(range(32))
MESSAGES = st.lists(
    st.builds(api.HelloRequest, client_info=st.text(max_size=200))
    | st.builds(api.PingRequest)
    | st.builds(api.VoiceAssistantAudio, data=st.binary(max_size=20).map(lambda data: data * 1000))
    | st.builds(api.NumberCommandRequest, key=st.integers(0, 2**32 - 1)),
    min_size=1,
    max_size=5,
)


class Peer:
    """A client's end of a connection, which is also the writer of the server's end."""

    def __init__(self):
        self.reader, self.received = asyncio.StreamReader(), bytearray()

    def write(self, data):
        self.received += data

    async def frames_of(self, messages, is_encrypted):
        """Begin to connect, and return the frames that would carry these messages."""
        packets = [(NUMBERS[type(each)], each.SerializeToString()) for each in messages]
        self.accepting = asyncio.ensure_future(
            Wire.accept(self.reader, self, Identity("020000000001"), KEY if is_encrypted else None)
        )
        if not is_encrypted:
            return [b"".join(make_plain_text_packets([packet])) for packet in packets]
        noise = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_SHA256")
        noise.set_as_initiator()
        noise.set_psks(KEY)
        noise.set_prologue(b"NoiseAPIInit\0\0")
        noise.start_handshake()
        self.reader.feed_data(framed(b"") + framed(b"\0" + noise.write_message()))
        await asyncio.sleep(0)
        noise.read_message(self.received[-48:])
        return [framed(noise.encrypt(number.to_bytes(2) + len(data).to_bytes(2) + data)) for number, data in packets]

    async def read_all(self, pieces):
        """What the server makes of these bytes: its messages, and the error with which it stops."""
        messages = []

        async def read():
            wire = await self.accepting
            while True:
                messages.append(await wire.read())

        reading = asyncio.ensure_future(read())
        for piece in pieces:
            self.reader.feed_data(piece)
            await asyncio.sleep(0)
        self.reader.feed_eof()
        with suppress(ProtocolError, EOFError):
            await reading
        return messages, reading.exception()


def framed(body):
    return b"\1" + len(body).to_bytes(2) + bytes(body)


def parse(messages, is_encrypted, mangle):
    async def run():
        peer = Peer()
        return await peer.read_all(mangle(await peer.frames_of(messages, is_encrypted)))

    return asyncio.run(run())


@given(MESSAGES, st.booleans(), st.lists(st.integers(0, 300), max_size=6))
def test_messages_arrive_whole_however_the_network_cuts_them(messages, is_encrypted, cuts):
    def cut(frames):
        data, places = b"".join(frames), [0, *sorted(cuts), None]
        return [data[start:end] for start, end in pairwise(places)]

    read, error = parse(messages, is_encrypted, cut)
    assert read == messages and isinstance(error, EOFError)


@given(MESSAGES, st.booleans(), st.integers(1, 30))
def test_a_frame_that_is_cut_short_gives_no_message(messages, is_encrypted, missing):
    read, error = parse(messages, is_encrypted, lambda frames: [*frames[:-1], frames[-1][:-missing]])
    assert read == messages[:-1] and isinstance(error, EOFError)


@given(MESSAGES, st.data())
def test_an_encrypted_frame_that_is_changed_repeated_or_moved_is_never_taken(messages, data):
    index = data.draw(st.integers(0, len(messages) - 1))

    def mangle(frames):
        changed = bytearray(frames[index])
        changed[data.draw(st.integers(0, len(changed) - 1))] ^= data.draw(st.integers(1, 255))
        return [*frames[:index], data.draw(st.sampled_from([changed, *frames[:index], *frames[index + 1 :]])), *frames]

    assert parse(messages, True, mangle)[0] == messages[:index]


@settings(max_examples=500)
@given(st.sampled_from([b"", b"\0", b"\1", b"\1\0\0\1\0", b"\1\0\0\1\0\x31\0"]), st.binary(max_size=80), st.booleans())
def test_any_bytes_at_all_end_in_a_known_error(opening, junk, has_key):
    async def run():
        peer = Peer()
        peer.accepting = Wire.accept(peer.reader, peer, Identity("020000000001"), KEY if has_key else None)
        return await peer.read_all([opening + junk])

    read, error = asyncio.run(run())
    assert isinstance(error, ProtocolError | EOFError) and not (has_key and read)


@pytest.mark.parametrize("header", [b"\0\xec\xff\x03", b"\0\xff\xff\xff\xff\x0f", b"\1\xff\xff", b"\1\0\0\1\1\0"])
def test_an_oversized_frame_is_refused_at_its_header(header):
    assert MAX_MESSAGE_BYTES + 1 == 0x6C + (0x7F << 7) + (3 << 14)
    assert isinstance(parse([], False, lambda _: [header])[1], ProtocolError)
