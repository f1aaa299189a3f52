"""Lets an engine give up a call that its service no longer wants. Only workers import this.

A service sends nothing during a call, except to interrupt it. So the engine only has to look at the channel.
"""

import os
import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Interrupted(BaseException):
    """Ends the call. It is no Exception, so that an engine's own handlers let it through."""


_channels: list[int] = []  # as file descriptors; none where an engine is used outside a worker


def watch(channel: socket.socket) -> None:
    _channels.append(channel.fileno())


def checkpoint() -> None:
    """Raise Interrupted if the service has asked for that. Call it between steps, where the engine's state is whole."""
    if _channels and select.select(_channels, [], [], 0)[0]:
        raise Interrupted


@contextmanager
def interruptible(stop: Callable[[], None]) -> Iterator[None]:
    """For one long step in a library. If the service interrupts, another thread calls `stop`, and this raises."""
    is_over, end = os.pipe()

    def wait() -> None:
        if is_over not in select.select([*_channels, is_over], [], [])[0]:
            stop()

    watcher = threading.Thread(target=wait)
    watcher.start()
    try:
        yield
    except Exception:
        checkpoint()
        raise
    finally:
        os.close(end)
        watcher.join()
        os.close(is_over)
