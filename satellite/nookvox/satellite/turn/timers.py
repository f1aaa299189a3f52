"""The satellite's timers.

They are counted here as well as in Home Assistant, which forgets a timer when it restarts, and never reports one that
ended while the two were apart.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from nookvox.satellite.state_store import StateStore, StoredTimer
from nookvox.satellite.turn.events import TimerChange, TimerChanged

_log = logging.getLogger(__name__)

MAX_TIMERS = 100
MAX_SECONDS = 10**9
MAX_TEXT_CHARACTERS = 100  # of an id or a name
REMEMBERED_RINGS = 50
TOO_LATE_S = 3600  # after a night without power, nobody wants yesterday's egg timer
TICK_S = 0.25
CLOCK_STEP_S = 1  # the wall clock counts as set when it has moved this far against the monotonic one

BOOT_ID_FILE = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Timer:
    """A timer as it stands now."""

    id: str
    name: str | None
    length_s: int | None  # as it was first set
    left_s: float
    ends_at: float | None  # Unix time; None while it is paused

    @property
    def is_active(self) -> bool:
        return self.ends_at is not None


class Timers:
    """Counts the timers, stores them, and posts each change as an event."""

    def __init__(self, store: StateStore, post: Callable[[TimerChanged], None]) -> None:
        self._store = store
        self._post = post
        # Where the file is masked, an id for this run alone leaves earlier timers to the wall clock.
        self._boot_id = BOOT_ID_FILE.read_text().strip() if BOOT_ID_FILE.is_file() else uuid.uuid4().hex
        self._known_to_assistant: set[str] = set()  # ids
        self._cancelled_until: dict[str, float] = {}  # cancelled here, and perhaps still counted there
        self._changed = asyncio.Event()

    def all(self) -> list[Timer]:
        """Every timer, the soonest first."""
        timers = [
            Timer(key, timer.name, timer.length_s, self._left_s(timer), timer.ends_at)
            for key, timer in self._store.current.timers.items()
        ]
        return sorted(timers, key=lambda timer: timer.left_s)

    @property
    def assistant_knows_all(self) -> bool:
        """Whether the assistant is counting just the same timers, and so can answer for them."""
        now = _steady_time()
        self._cancelled_until = {key: until for key, until in self._cancelled_until.items() if until > now}
        counting = {timer.id for timer in self.all() if timer.is_active}
        return counting <= self._known_to_assistant and not self._cancelled_until

    def start(self, seconds: int) -> None:
        """Start a timer that no assistant knows."""
        self._apply(TimerChanged(TimerChange.STARTED, uuid.uuid4().hex, seconds))

    def cancel(self, timer: Timer) -> None:
        """Cancel a timer here. The assistant cannot be told, so its report of that timer's end is ignored."""
        self._cancelled_until[timer.id] = _steady_time() + timer.left_s
        self._apply(TimerChanged(TimerChange.CANCELLED, timer.id), never_ring=True)

    def follow(self, event: TimerChanged) -> None:
        """Take a change from the assistant."""
        key = event.id[:MAX_TEXT_CHARACTERS]
        self._cancelled_until.pop(key, None)
        if event.change is TimerChange.FINISHED and key in self._store.current.rung_timers:
            return
        self._known_to_assistant.add(key)
        self._apply(event)

    def keep_alone(self, timer_id: str) -> None:
        """Go on counting a timer that the assistant has wrongly cancelled."""
        self._known_to_assistant.discard(timer_id[:MAX_TEXT_CHARACTERS])

    def assistant_left(self) -> None:
        """Note that the assistant has gone away. It may come back without these timers."""
        self._known_to_assistant.clear()

    async def run(self) -> None:
        """Finish each timer when its time is up, until cancelled."""
        while True:
            self._changed.clear()
            self._follow_wall_clock()
            counting = [timer for timer in self.all() if timer.is_active]
            for timer in counting:
                if timer.left_s < -TOO_LATE_S:
                    _log.warning("A timer ended %d minutes ago, while the satellite was off.", -timer.left_s // 60)
                    self._apply(TimerChanged(TimerChange.CANCELLED, timer.id))
                elif timer.left_s <= 0:
                    self._apply(TimerChanged(TimerChange.FINISHED, timer.id))
            await (asyncio.sleep(TICK_S) if counting else self._changed.wait())

    def _apply(self, event: TimerChanged, *, never_ring: bool = False) -> None:
        key = event.id[:MAX_TEXT_CHARACTERS]
        timers = dict(self._store.current.timers)
        earlier = timers.pop(key, None)
        rung = [other for other in self._store.current.rung_timers if other != key]
        if event.change in (TimerChange.STARTED, TimerChange.UPDATED) and len(timers) < MAX_TIMERS:
            timers[key] = self._stored(event, earlier)
        if event.change is TimerChange.FINISHED or never_ring:
            rung = [*rung, key][-REMEMBERED_RINGS:]
        self._store.update(timers=timers, rung_timers=rung)
        self._known_to_assistant &= timers.keys()
        self._changed.set()
        self._post(replace(event, name=earlier.name) if earlier and event.change is TimerChange.FINISHED else event)

    def _stored(self, event: TimerChanged, earlier: StoredTimer | None) -> StoredTimer:
        seconds = max(0, min(event.total_seconds or 0, MAX_SECONDS))
        if earlier and event.change is TimerChange.UPDATED:
            timer = StoredTimer(name=earlier.name, length_s=earlier.length_s)
        else:
            timer = StoredTimer(name=event.name and event.name[:MAX_TEXT_CHARACTERS], length_s=seconds)
        if event.is_active is False:
            return timer.model_copy(update={"paused_left_s": seconds})
        ends = {"ends_at": time.time() + seconds, "steady_ends_at": _steady_time() + seconds}
        return timer.model_copy(update=ends | {"boot_id": self._boot_id})

    def _left_s(self, timer: StoredTimer) -> float:
        if timer.ends_at is None:
            return timer.paused_left_s
        if timer.boot_id == self._boot_id and timer.steady_ends_at is not None:
            return timer.steady_ends_at - _steady_time()
        return timer.ends_at - time.time()

    def _follow_wall_clock(self) -> None:
        """Store the ends again after the clock was set. A Raspberry Pi learns the time only once it is online."""
        timers = dict(self._store.current.timers)
        for key, timer in timers.items():
            ends_at = time.time() + self._left_s(timer)
            if timer.ends_at is not None and abs(ends_at - timer.ends_at) > CLOCK_STEP_S:
                timers[key] = timer.model_copy(update={"ends_at": ends_at})
        if timers != self._store.current.timers:
            self._store.update(timers=timers)


def _steady_time() -> float:
    """The monotonic clock, which all processes share until the next boot."""
    return asyncio.get_running_loop().time()
