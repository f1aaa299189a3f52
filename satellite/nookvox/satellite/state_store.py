"""What the satellite remembers across restarts."""

import logging
from pathlib import Path

from pydantic import BaseModel

from nookvox.core.settings.schema import Threshold
from nookvox.core.stored import Stored

_log = logging.getLogger(__name__)


class Timer(BaseModel):
    ends_at: float | None = None  # Unix time; None while it is paused


class Ducked(BaseModel):
    """Another program's stream that we have turned down."""

    application: str
    volumes: list[int]
    lowered: list[int]


class Remembered(Stored):
    services: dict[str, str] = {}  # zeroconf name by kind
    muted_here: bool = False
    muted_by_home_assistant: bool = False
    volume_percent: int = 100
    thresholds: dict[str, Threshold] = {}  # by wake word; they go before the settings
    timers: dict[str, Timer] = {}
    rung_timers: list[str] = []
    ducked: list[Ducked] = []

    @property
    def muted(self) -> bool:
        return self.muted_here or self.muted_by_home_assistant


class Memory:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.now = Remembered.load(path) or Remembered()

    def update(self, **changes: object) -> None:
        changed = self.now.model_copy(update=changes)
        if changed != self.now:
            self.now = changed
            try:
                changed.save(self._path)
            except OSError as error:
                _log.warning("Cannot write %s: %s. The change will not survive a restart.", self._path, error.strerror)
