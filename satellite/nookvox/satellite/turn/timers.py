"""Timers are counted here as well as in Home Assistant, which forgets one that ends while we are apart."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable

from wyoming.event import Event
from wyoming.timer import TimerCancelled, TimerFinished, TimerStarted

from nookvox.core.wyoming import fields
from nookvox.satellite.state_store import Memory, Timer

_log = logging.getLogger(__name__)

MAX_TIMERS = 100
REMEMBERED_RINGS = 50
TOO_LATE_S = 3600  # after a night without power, nobody wants yesterday's egg timer
TICK_S = 0.25


class Timers:
    def __init__(self, memory: Memory, ring: Callable[[], None], tell: Callable[[Event], None]) -> None:
        self._memory = memory
        self._ring = ring
        self._tell = tell
        # Timers from this run are safe from a clock that is set while they count, as a Pi's is after booting.
        self._steady_ends: dict[str, float] = {}
        self._changed = asyncio.Event()

    def left_s(self) -> dict[str, float]:
        """Of those that are counting, by id."""
        return {
            key: self._steady_ends[key] - time.monotonic() if key in self._steady_ends else timer.ends_at - time.time()
            for key, timer in self._memory.now.timers.items()
            if timer.ends_at is not None
        }

    def start(self, seconds: int) -> None:
        self.receive(TimerStarted(uuid.uuid4().hex, seconds).event())

    def cancel_all(self) -> None:
        for key in list(self._memory.now.timers):
            self.receive(TimerCancelled(key).event())

    def receive(self, event: Event) -> None:
        """One of Wyoming's four timer events."""
        key = fields.required(event, "id", str)[:100]
        if key in self._memory.now.rung_timers and event.type == "timer-finished":
            return
        timers = {other: timer for other, timer in self._memory.now.timers.items() if other != key}
        rung = [other for other in self._memory.now.rung_timers if other != key]
        if event.type in ("timer-started", "timer-updated") and len(timers) < MAX_TIMERS:
            seconds = min(fields.required(event, "total_seconds", int), 10**9)
            self._steady_ends[key] = time.monotonic() + seconds
            timers[key] = Timer(ends_at=time.time() + seconds if event.data.get("is_active", True) else None)
        else:
            self._steady_ends.pop(key, None)
        if event.type == "timer-finished":
            rung = [*rung, key][-REMEMBERED_RINGS:]
        self._memory.update(timers=timers, rung_timers=rung)
        self._changed.set()
        self._tell(event)
        if event.type == "timer-finished":
            self._ring()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            for key, left_s in self.left_s().items():
                if left_s < -TOO_LATE_S:
                    _log.warning("A timer ended %d minutes ago, while the satellite was off.", -left_s // 60)
                    self.receive(TimerCancelled(key).event())
                elif left_s <= 0:
                    self.receive(TimerFinished(key).event())
            await (asyncio.sleep(TICK_S) if self.left_s() else self._changed.wait())
