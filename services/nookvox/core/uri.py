"""Addresses of Wyoming endpoints."""

from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Tcp:
    host: str
    port: int

    def __str__(self) -> str:
        return f"tcp://[{self.host}]:{self.port}" if ":" in self.host else f"tcp://{self.host}:{self.port}"


@dataclass(frozen=True)
class Unix:
    path: str

    def __str__(self) -> str:
        return f"unix://{self.path}"


def parse_uri(text: str) -> Tcp | Unix:
    """Read tcp://HOST:PORT, HOST:PORT or unix://PATH. Raises ValueError."""
    scheme, _, rest = text.strip().rpartition("://")
    if scheme.lower() == "unix" and rest:
        return Unix(rest)
    parts = urlsplit("//" + rest)
    if scheme.lower() in ("", "tcp") and parts.hostname and parts.port is not None and parts.path in ("", "/"):
        return Tcp(parts.hostname, parts.port)
    raise ValueError("write tcp://HOST:PORT or unix://PATH")
