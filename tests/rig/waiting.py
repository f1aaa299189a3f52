"""Waiting for a condition, so that no test has to guess how long something takes."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

POLL_S = 0.05


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = 30) -> T:
    """Return the first true value of `probe`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(POLL_S)
    return value
