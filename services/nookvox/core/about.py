"""How nookvox describes itself to Wyoming clients."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from wyoming.info import Attribution

VERSION = version("nookvox")

# The key under which `info` events carry a Health. Other programs skip keys that they do not know.
HEALTH_KEY = "nookvox"


@dataclass(frozen=True)
class Health:
    healthy: bool
    detail: str  # what is running, or why nothing is
    restarts: int = 0


def artifact(name: str, description: str, by: str = "nookvox", url: str = "") -> dict[str, Any]:
    """The fields that every program, model and voice needs. Home Assistant hides whatever is not installed."""
    return {
        "name": name,
        "description": description,
        "attribution": Attribution(by, url),
        "installed": True,
        "version": VERSION if by == "nookvox" else None,
    }
