"""How nookvox describes itself to Wyoming clients."""

from importlib.metadata import version
from typing import Any

from wyoming.info import Attribution

VERSION = version("nookvox")


def artifact(name: str, description: str, by: str = "nookvox", url: str = "") -> dict[str, Any]:
    """The fields that `info` needs for every program, model and voice. Home Assistant hides any not `installed`."""
    return {
        "name": name,
        "description": description,
        "attribution": Attribution(by, url),
        "installed": True,
        "version": VERSION if by == "nookvox" else None,
    }
