"""A lock for asyncio that goes to urgent waiters first, and otherwise in the order of arrival."""

import asyncio
import heapq
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class PriorityLock:
    """Each waiter has a rank, and the lowest is served first."""

    def __init__(self) -> None:
        self._is_held = False
        self._waiters: list[tuple[tuple[int, ...], int, asyncio.Future[None]]] = []

    async def acquire(self, *rank: int) -> None:
        if not self._is_held:
            self._is_held = True
            return
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiters, (rank, id(turn), turn))
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # the lock had just been handed over
                self.release()
            raise

    def release(self) -> None:
        while self._waiters:
            if not (turn := heapq.heappop(self._waiters)[-1]).done():
                turn.set_result(None)
                return
        self._is_held = False

    @asynccontextmanager
    async def held(self, *rank: int) -> AsyncIterator[None]:
        await self.acquire(*rank)
        try:
            yield
        finally:
            self.release()
