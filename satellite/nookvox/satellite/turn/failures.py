"""Turns any exception into the cause of a failed turn."""

import logging

from nookvox.core.errors import NookvoxError

_log = logging.getLogger(__name__)


def cause_of(error: Exception) -> str:
    """The sentence to report. An exception that is not one of ours is a bug, and its traceback is logged."""
    if isinstance(error, NookvoxError):
        return str(error)
    _log.error("Unexpected failure; please report it.", exc_info=error)
    return f"an unexpected {type(error).__name__}. The satellite's log has the details; please report it."
