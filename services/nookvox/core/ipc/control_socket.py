"""Where a satellite's control socket lies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nookvox.core.settings.schema import Settings


def satellite_folder(settings: Settings) -> Path:
    """Named after the port, so that satellites can share a data folder."""
    port = settings.satellite.uri.rpartition(":")[2]
    return settings.data_dir / "satellite" / "".join(each if each.isalnum() else "-" for each in port).strip("-")


@contextmanager
def socket_address(folder: Path, name: str = "control") -> Iterator[str]:
    """A socket's path may have only 107 bytes, so it is reached through the open folder."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)
