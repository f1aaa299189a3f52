"""How nookvox describes itself to Wyoming clients."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from wyoming.info import Attribution

from nookvox.core.workers.launch import ActivePlan

VERSION = version("nookvox")

# The key under which `info` events carry a Health. Other programs skip keys that they do not know.
HEALTH_KEY = "nookvox"
NOT_STARTED = "not started"


@dataclass(frozen=True)
class Health:
    healthy: bool
    detail: str  # what is running, or why nothing is
    restarts: int = 0
    queue: int = 0  # calls that the engine is working on, or that wait for it
    plan: ActivePlan | None = None
    notes: tuple[str, ...] = ()  # why no better plan is running


def artifact(name: str, description: str, by: str = "nookvox", url: str = "") -> dict[str, Any]:
    """The fields that every program, model and voice needs. Home Assistant hides whatever is not installed."""
    return {
        "name": name,
        "description": description,
        "attribution": Attribution(by, url),
        "installed": True,
        "version": VERSION if by == "nookvox" else None,
    }
