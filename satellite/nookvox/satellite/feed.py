"""Queues that carry audio or messages from a writer that never waits to a task that reads them."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from typing import Generic, TypeVar

T = TypeVar("T")


class _Queue(Generic[T]):
    """The writer's side of a queue."""

    def __init__(self, max_items: int | None = None) -> None:
        self._items: deque[T] = deque(maxlen=max_items)
        self._changed = asyncio.Event()
        self.ended = False

    def put(self, item: T) -> None:
        if not self.ended:
            self._items.append(item)
            self._changed.set()

    def end(self) -> None:
        self.ended = True
        self._changed.set()


class Feed(_Queue[T]):
    """A queue for one reader. Past `max_items`, the oldest are dropped."""

    def clear(self) -> None:
        self._items.clear()

    def __aiter__(self) -> AsyncIterator[T]:
        return self

    async def __anext__(self) -> T:
        while not self._items:
            if self.ended:
                raise StopAsyncIteration
            self._changed.clear()
            await self._changed.wait()
        return self._items.popleft()


class ReplayableFeed(_Queue[T]):
    """A queue that keeps its items, so that each reader gets all of them from the first."""

    async def __aiter__(self) -> AsyncIterator[T]:
        index = 0
        while index < len(self._items) or not self.ended:
            if index < len(self._items):
                yield self._items[index]
                index += 1
            else:
                self._changed.clear()
                await self._changed.wait()
