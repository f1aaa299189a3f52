"""The addresses that roles listen on and connect to."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Tcp:
    """A TCP address. It prints as its URI."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"tcp://[{self.host}]:{self.port}" if ":" in self.host else f"tcp://{self.host}:{self.port}"


@dataclass(frozen=True)
class Unix:
    """The path of a Unix socket. It prints as its URI."""

    path: str

    def __str__(self) -> str:
        return f"unix://{self.path}"


def parse_uri(text: str) -> Tcp | Unix:
    """Read tcp://HOST:PORT, HOST:PORT or unix://PATH. Raises ValueError."""
    scheme, _, rest = text.strip().rpartition("://")
    if scheme.lower() == "unix" and rest and rest.isprintable():
        return Unix(rest)
    with suppress(ValueError):
        parts = urlsplit("//" + rest)
        host, port = parts.hostname or "", parts.port
        host.encode("idna")  # as the resolver will, which raises no OSError over "192.168..5"
        is_host = re.fullmatch(r"[\w.:%-]+", host)
        if scheme.lower() in ("", "tcp") and is_host and port is not None and parts.path in ("", "/"):
            return Tcp(host, port)
    raise ValueError("write tcp://HOST:PORT or unix://PATH")


def from_this_host(uri: str) -> Tcp | Unix:
    """The address at which this host reaches a role that listens at `uri`: a wildcard becomes loopback."""
    address = parse_uri(uri)
    if isinstance(address, Unix):
        return address
    return Tcp({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.host, address.host), address.port)
