"""Logs a lasting problem once, however often it recurs, and once more when it is over."""

import logging

from nookvox.core.errors import NookvoxError

MAX_REMEMBERED_CAUSES = 20


class WarnOnce:
    """The log of one thing that can fail, such as a microphone. A repeated cause is logged at debug level."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._warned: set[str] = set()
        self.cause: str | None = None  # the present problem

    def warn(self, cause: object) -> None:
        """Log a problem. An exception that is not one of ours is a bug, and gets its traceback."""
        bug = cause if isinstance(cause, Exception) and not isinstance(cause, NookvoxError) else None
        self.cause = f"Unexpected failure; please report it: {bug!r}" if bug else str(cause)
        level = logging.DEBUG if self.cause in self._warned else logging.WARNING
        self._log.log(level, "%s", self.cause, exc_info=bug)
        if len(self._warned) < MAX_REMEMBERED_CAUSES:
            self._warned.add(self.cause)

    def resolve(self, message: str | None = None) -> None:
        """Mark the problem as over, and log `message` if there was one. The next problem is a warning again."""
        if self.cause is not None and message:
            self._log.info("%s", message)
        self._warned.clear()
        self.cause = None
