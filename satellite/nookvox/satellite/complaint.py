"""Say once that something is wrong, and once that it is right again."""

import logging


class Complaint:
    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._said: set[str] = set()
        self.cause: str | None = None

    def voice(self, cause: object) -> None:
        self.cause = str(cause)
        self._log.log(logging.DEBUG if self.cause in self._said else logging.WARNING, "%s", cause)
        if len(self._said) < 20:
            self._said.add(self.cause)

    def settle(self, message: str) -> None:
        if self.cause is not None:
            self._log.info("%s", message)
            self._said.clear()
            self.cause = None
