"""Where a satellite's control socket is, and how to connect to it.

It is a file in the data folder. If the disk takes no new file, it is an abstract socket, which needs no disk. That has
no permissions, so each side then checks the other's account.
"""

import hashlib
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nookvox.core.settings.schema import Settings

_CREDENTIALS = struct.Struct("iII")  # process, user and group


def satellite_folder(settings: Settings) -> Path:
    """The folder of a satellite's socket and state. It bears the port's name, so a data folder can hold several."""
    port = settings.satellite.uri.rpartition(":")[2]
    return settings.data_dir / "satellite" / "".join(each if each.isalnum() else "-" for each in port).strip("-")


@contextmanager
def socket_address(folder: Path, name: str = "control") -> Iterator[str]:
    """Yield a short path to a Unix socket in this folder. The real path may exceed the kernel's limit of 107 bytes."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)


def abstract_address(folder: Path) -> str:
    return "\0nookvox-" + hashlib.sha256(bytes(folder.resolve())).hexdigest()


def is_own_account(channel: socket.socket) -> bool:
    """Whether the other end of a Unix socket belongs to this account, or to root."""
    _, user, _ = _CREDENTIALS.unpack(channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
    return user in (os.geteuid(), 0)


def connect_to_satellite(folder: Path) -> socket.socket:
    """A connected socket that does not block. A failure raises the OSError of the socket in the folder."""
    with ExitStack() as cleanup:
        channel = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        channel.setblocking(False)
        try:
            with socket_address(folder) as address:
                channel.connect(address)
        except OSError:
            if channel.connect_ex(abstract_address(folder)) or not (os.geteuid() == 0 or is_own_account(channel)):
                raise
        cleanup.pop_all()
        return channel
