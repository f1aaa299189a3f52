"""What the satellite remembers across restarts."""

import logging
from pathlib import Path

from nookvox.core.stored import Stored

_log = logging.getLogger(__name__)


class Remembered(Stored):
    services: dict[str, str] = {}  # zeroconf name by kind
    muted: bool = False


class Memory:
    def __init__(self, path: Path, *, forget: bool = False) -> None:
        self._path = path
        self.now = Remembered() if forget else Remembered.load(path) or Remembered()
        if forget:
            self.now.save(path)

    def update(self, **changes: object) -> None:
        changed = self.now.model_copy(update=changes)
        if changed != self.now:
            self.now = changed
            try:
                changed.save(self._path)
            except OSError as error:
                _log.warning("Cannot write %s: %s. The change will not survive a restart.", self._path, error.strerror)
