"""The wait before another try, which doubles with each failure up to a limit."""

import asyncio


class Backoff:
    """The waits of one retry loop."""

    def __init__(self, first_s: float, longest_s: float) -> None:
        self._first_s = self._next_s = first_s
        self._longest_s = longest_s

    def next_s(self) -> float:
        """Count a failure, and return how long to wait."""
        wait_s, self._next_s = self._next_s, min(2 * self._next_s, self._longest_s)
        return wait_s

    async def wait(self) -> None:
        """Count a failure, and wait."""
        await asyncio.sleep(self.next_s())

    def reset(self) -> None:
        """Start again from the shortest wait, after a success."""
        self._next_s = self._first_s
