"""The names under which this installation is known on the network."""

import hashlib
import secrets
import socket
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from pydantic import Field

from nookvox.core.stored import Stored, StoredFile

IF_LOST = "This installation gets a new name, so add it to Home Assistant again, and delete its old entries there."


class Identity(Stored):
    """identity.json: the random id in this installation's zeroconf names."""

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")


def instance_name(data_dir: Path, role: str, port: int | str) -> str:
    """The default zeroconf name of a role.

    Home Assistant knows a service by this name, so it must last. It is made from a stored id, because host names and
    MAC addresses change with every container.
    """
    file = StoredFile(Identity, data_dir / "identity.json", IF_LOST, has_spare=True, may_be_deleted=True)
    try:
        with FileLock(data_dir / "locks" / "identity"):
            if (identity := file.read()) is None:
                file.write(identity := Identity(id=secrets.token_hex(4)))
    except OSError:
        identity = file.read() or _from_hardware(data_dir)
    return f"nookvox-{role}-{identity.id}-{port}"


def _from_hardware(data_dir: Path) -> Identity:
    """An id that needs no storing, for a disk that takes nothing."""
    facts = [socket.gethostname(), str(data_dir)]
    for device in sorted(Path("/sys/class/net").glob("*/device")):
        with suppress(OSError):
            facts.append(device.with_name("address").read_text())
    return Identity(id=hashlib.sha256(repr(facts).encode()).hexdigest()[:8])
