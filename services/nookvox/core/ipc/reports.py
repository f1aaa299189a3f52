"""What the roles tell the web role about each request.

Reports hold what people said, so they never go over Wyoming. They are datagrams to sockets in a folder that only this
account can open. With no web role running, they go nowhere, and no role keeps them.
"""

import contextlib
import secrets
import socket
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from nookvox.core.ipc.control_socket import socket_address

MAX_CHARACTERS = 1000  # of each text
MAX_BYTES = 65536

Stage = Literal["listen", "asr", "handle", "tts", "play"]


def clipped(text: str) -> str:
    """The text, short enough for a datagram and without the lone surrogates that JSON from a peer can hold."""
    return text[:MAX_CHARACTERS].encode(errors="replace").decode() + "…" * (len(text) > MAX_CHARACTERS)


@dataclass(frozen=True)
class Transcribed:
    """A request that the speech-to-text service has answered."""

    client: str
    text: str
    unrepaired: str | None
    listen_s: float
    asr_s: float  # from the end of the speech
    is_turn: bool
    turn: str | None = None  # the satellite's id for it; Home Assistant does not pass that on
    kind: Literal["transcribed"] = "transcribed"


@dataclass(frozen=True)
class Spoken:
    """A text that the text-to-speech service has spoken."""

    client: str
    text: str
    tts_s: float  # from the first sentence to the first sound
    total_s: float  # from the first sentence to now
    kind: Literal["spoken"] = "spoken"


@dataclass
class Turn:
    """A satellite's turn so far. It is sent again at each step, under the same id."""

    id: str
    began_at: float  # Unix time
    source: str
    heard: str | None = None
    unrepaired: str | None = None
    reply: str | None = None
    error: str | None = None
    stages_s: dict[Stage, float] = field(default_factory=dict)
    ended: bool = False
    stopped: bool = False  # by the user, before it was over
    kind: Literal["turn"] = "turn"


Report = Transcribed | Spoken | Turn
FORMAT: TypeAdapter[Report] = TypeAdapter(Annotated[Report, Field(discriminator="kind")])


def send(data_dir: Path, report: Report) -> None:
    """Send a report to every web role on this data folder. This never waits and never fails."""
    folder = data_dir / "web"
    with contextlib.suppress(OSError), _new_socket() as channel:
        for path in folder.iterdir():
            with contextlib.suppress(OSError), socket_address(folder, path.name) as address:
                channel.sendto(FORMAT.dump_json(report), address)


@contextlib.contextmanager
def inbox(data_dir: Path) -> Iterator[socket.socket]:
    """A socket on which reports arrive. Several web roles can share a data folder."""
    folder, name = data_dir / "web", secrets.token_hex(4)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    for path in folder.iterdir():
        with _new_socket() as trial, socket_address(folder, path.name) as address:
            if trial.connect_ex(address):
                path.unlink(missing_ok=True)  # left by one that was killed
    with _new_socket() as channel:
        with socket_address(folder, name) as address:
            channel.bind(address)
        try:
            yield channel
        finally:
            with contextlib.suppress(OSError):
                (folder / name).unlink()


def _new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
