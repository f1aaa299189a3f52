import pytest
from hypothesis import given
from hypothesis import strategies as st

from nookvox.core.net.uri import Tcp, Unix, parse_uri


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" TCP://Kitchen.local:10300/ ", Tcp("kitchen.local", 10300)),
        ("192.168.1.5:10300", Tcp("192.168.1.5", 10300)),
        ("core_whisper:10300", Tcp("core_whisper", 10300)),
        ("tcp://[fe80::1%eth0]:10300", Tcp("fe80::1%eth0", 10300)),
        ("unix:///run/my voice.sock", Unix("/run/my voice.sock")),
    ],
)
def test_addresses_as_people_type_them(typed, meant):
    assert parse_uri(typed) == meant


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "host",
        "http://host:1",
        "tcp://:1",
        "host:65536",
        "host:1O300",
        "::1:1",
        "192.168..5:1",
        "my host:1",
        "unix://",
    ],
)
def test_a_mistake_is_told_the_form(typed):
    with pytest.raises(ValueError, match="tcp://HOST:PORT"):
        parse_uri(typed)


@given(st.lists(st.sampled_from(["tcp://", "unix://", ":1", "[::1]", "a", *".:/[]@?#% \0"]) | st.text(max_size=2)))
def test_what_is_accepted_reads_back_the_same_and_suits_a_socket(parts):
    try:
        address = parse_uri("".join(parts))
    except ValueError as error:
        assert "tcp://HOST:PORT" in str(error)
        return
    assert parse_uri(str(address)) == address
    assert b"\0" not in (address.host.encode("idna") if isinstance(address, Tcp) else address.path.encode())
