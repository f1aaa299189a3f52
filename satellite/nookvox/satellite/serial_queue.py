"""Gives a state machine its events one at a time."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class SerialQueue(Generic[T]):
    """Handles each item at once, unless another is being handled. So an event never cuts into its cause's effects."""

    def __init__(self, handle: Callable[[T], None]) -> None:
        self._handle = handle
        self._items: deque[T] = deque()

    def put(self, item: T) -> None:
        self._items.append(item)
        if len(self._items) > 1:
            return
        try:
            while self._items:
                self._handle(self._items[0])
                self._items.popleft()
        finally:
            self._items.clear()
