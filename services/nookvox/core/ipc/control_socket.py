"""The location of a satellite's control socket."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nookvox.core.settings.schema import Settings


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
