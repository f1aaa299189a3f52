"""Logs a lasting problem once, however often it recurs, and once more when it is over."""

import logging

from nookvox.core.errors import NookvoxError

MAX_WARNINGS = 20  # until the problem is over, so that a cause whose wording keeps changing cannot fill the log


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
        is_news = self.cause not in self._warned and len(self._warned) < MAX_WARNINGS
        self._log.log(logging.WARNING if is_news else logging.DEBUG, "%s", self.cause, exc_info=bug)
        if is_news:
            self._warned.add(self.cause)

    def resolve(self, message: str | None = None) -> None:
        """Mark the problem as over, and log `message` if there was one. The next problem is a warning again."""
        if self.cause is not None and message:
            self._log.info("%s", message)
        self._warned.clear()
        self.cause = None
