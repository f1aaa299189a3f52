"""Say once that something is wrong, and once that it is right again."""

import logging

from nookvox.core.errors import NookvoxError


class Complaint:
    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._said: set[str] = set()
        self.cause: str | None = None

    def voice(self, cause: object) -> None:
        """An exception that is not one of ours is a bug, and gets its traceback."""
        bug = cause if isinstance(cause, Exception) and not isinstance(cause, NookvoxError) else None
        self.cause = f"Unexpected failure; please report it: {bug!r}" if bug else str(cause)
        self._log.log(logging.DEBUG if self.cause in self._said else logging.WARNING, "%s", self.cause, exc_info=bug)
        if len(self._said) < 20:
            self._said.add(self.cause)

    def settle(self, message: str) -> None:
        if self.cause is not None:
            self._log.info("%s", message)
            self._said.clear()
            self.cause = None
