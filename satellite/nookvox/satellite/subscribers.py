"""A list of callbacks that are all told of the same things."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from nookvox.core.warn_once import WarnOnce

_log = logging.getLogger(__name__)

T = TypeVar("T")


class Subscribers(Generic[T]):
    """The callbacks for one kind of message. If one raises, that is logged, and the others are still called."""

    def __init__(self) -> None:
        self._callbacks: list[Callable[[T], None]] = []
        self._warning = WarnOnce(_log)

    def __bool__(self) -> bool:
        return bool(self._callbacks)

    @contextmanager
    def subscribe(self, callback: Callable[[T], None]) -> Iterator[None]:
        self._callbacks.append(callback)
        try:
            yield
        finally:
            self._callbacks.remove(callback)

    def tell(self, message: T) -> None:
        for callback in tuple(self._callbacks):
            try:
                callback(message)
            except Exception as error:
                self._warning.warn(error)
