"""Malformed events, at the real services and in the frame reader."""

import asyncio
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wyoming.event import Event, write_event

from nookvox.core import limits
from nookvox.core.errors import RequestError
from nookvox.core.wyoming.wire import Reader, encode, read_event

MALFORMED = [
    (b"hello\n", "not a JSON object"),
    (b"[1]\n", "not a JSON object"),
    (b"[" * 50_000 + b"\n", "not a JSON object"),
    (b'{"data": {}}\n', 'no "type"'),
    (b'{"type": "ping", "data": 5}\n', '"data"'),
    (b'{"type": "ping", "data_length": "12"}\n', '"data_length"'),
    (b'{"type": "ping", "data_length": 2}\n\xff\xfe', "data is not a JSON object"),
    (b'{"type": "ping", "payload_length": -1}\n', '"payload_length"'),
    (b'{"type": "audio-chunk", "payload_length": 2147483648}\n', '"payload_length"'),
    (b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "Wyoming protocol"),
    (b"x" * 100_000, "header is over"),
]


@pytest.mark.parametrize("role", ["wake", "asr", "tts"])
def test_a_malformed_event_gets_one_error_and_others_are_unaffected(request, role):
    service = request.getfixturevalue(role)
    with service.client() as bystander:
        for sent, cause in MALFORMED:
            with service.client() as client:
                client.socket.sendall(sent)
                error = client.read()
                assert (error.type, error.data["code"]) == ("error", "bad-request")
                assert cause in error.data["text"]
                assert client.read() is None
        bystander.send("an-event-from-the-future")
        bystander.send("ping", text="still here")
        assert bystander.read().data == {"text": "still here"}


@pytest.mark.parametrize("role", ["wake", "asr"])
@pytest.mark.parametrize("kind", ["audio-start", "audio-chunk"])
def test_an_impossible_audio_format_names_its_field(request, role, kind):
    for field in ("rate", "width", "channels"):
        for value in (0, None, "2", True, 10**9):
            with request.getfixturevalue(role).client() as client:
                client.send(kind, bytes(4), **{"rate": 16000, "width": 2, "channels": 1, field: value})
                assert f'"{field}"' in client.read().data["text"]


def events_in(stream, piece_bytes):
    async def read():
        reader, events = Reader(), []

        async def feed():
            for start in range(0, len(stream), piece_bytes):
                reader.feed_data(stream[start : start + piece_bytes])
                await asyncio.sleep(0)
            reader.feed_eof()

        feeding = asyncio.create_task(feed())
        while event := await read_event(reader):
            events.append(event)
        await feeding
        return events

    return asyncio.run(asyncio.wait_for(read(), 30))


values = st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.lists(st.integers(), max_size=2)
objects = st.dictionaries(st.text(max_size=8), values, max_size=3)
events = st.builds(Event, st.text(max_size=8), objects, st.none() | st.binary(min_size=1))
lengths = values | st.integers(-1, 20) | st.floats()
headers = st.fixed_dictionaries(
    {}, optional={"type": values, "data": values | objects, "data_length": lengths, "payload_length": lengths}
)


@given(st.lists(events, max_size=3), st.integers(1, 100))
def test_events_survive_any_cut_from_either_writer(sent, piece_bytes):
    theirs = io.BytesIO()
    for event in sent:
        write_event(event, theirs)
    assert events_in(theirs.getvalue() + b"".join(map(encode, sent)), piece_bytes) == sent + sent


@given(st.lists(st.binary() | events.map(encode) | headers.map(lambda each: json.dumps(each).encode() + b"\n")))
def test_any_bytes_give_events_or_a_request_error(parts):
    try:
        found = events_in(b"".join(parts), 64)
    except RequestError as error:
        assert len(str(error)) < 300
    else:
        assert all(isinstance(event.type, str) and isinstance(event.data, dict) for event in found)


@given(st.sampled_from(["data_length", "payload_length"]), st.integers(min_value=limits.MAX_PAYLOAD_BYTES + 1))
def test_an_excessive_length_is_refused_before_anything_is_buffered(name, length):
    with pytest.raises(RequestError, match=name):
        events_in(json.dumps({"type": "x", name: length}).encode() + b"\n", 1000)
