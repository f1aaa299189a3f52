"""The supervisor, which keeps one engine available to a service.

It tries its plans in order, and runs the first that passes its self-test. A worker that dies or hangs is restarted. A
plan that keeps crashing gives way to the next. While no plan will start, calls fail at once and the supervisor keeps
trying from the best plan down.

Calls run one at a time, in the order of arrival, except that those for files give way to those for a person. An engine
may be asked to give up a call: when its caller has left, or when it is for a file and a person is waiting.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from math import inf
from typing import Any, Generic, TypeVar, TypeVarTuple

from nookvox.core.backoff import Backoff
from nookvox.core.errors import EngineError, NookvoxError, StoredFileError
from nookvox.core.health import NOT_STARTED, Health
from nookvox.core.tasks import Background, in_thread
from nookvox.core.warn_once import WarnOnce
from nookvox.core.workers.launch import Candidate, Engine
from nookvox.core.workers.priority_lock import PriorityLock
from nookvox.core.workers.process import CallInterruptedError, UnexpectedEngineError, WorkerLostError, WorkerProcess

_log = logging.getLogger(__name__)

CRASHES_TO_STEP_DOWN = 3
CRASH_MEMORY_S = 600
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 60
# After a person's call, files wait this long. The turn may make another, and its reply needs the processor too.
AFTER_PERSON_S = 1
MAX_GIVING_WAY_S = 20  # so that a file gets on even if people never stop, and its sender does not time out

E = TypeVar("E", bound=Engine)
Arguments = TypeVarTuple("Arguments")
R = TypeVar("R")


class Supervisor(Generic[E]):
    """A service's handle on its engine, whose Protocol is E."""

    def __init__(self, role: str, candidates: Sequence[Candidate], notes: Sequence[str] = ()) -> None:
        self._role = role
        self._candidates = candidates
        self._rank = 0
        self._process: WorkerProcess | None = None
        self._problem: str | None = NOT_STARTED
        self._lock = PriorityLock()
        self._arrivals = count()
        self._busy: WorkerProcess | None = None  # during a call of the engine's method
        self._gives_way = False  # the present call
        self._is_unwanted = False  # the present call, which may not have reached the worker yet
        self._files_wait_until = 0.0
        self._files_overdue_at = inf
        self._has_met_damage = False
        self.has_started = asyncio.Event()
        self._crash_times: deque[float] = deque(maxlen=CRASHES_TO_STEP_DOWN)
        self._restarts = 0
        self._calls = {False: 0, True: 0}  # running or waiting, by whether they give way
        self._notes = notes
        self._failures: dict[str, str] = {}  # by label
        self._background = Background()

    @property
    def label(self) -> str:
        """The label of the plan in use."""
        return self._candidates[self._rank].label

    def health(self) -> Health:
        is_frozen = self._process is not None and self._process.is_frozen
        detail = self.label if self._process else self._problem or "the engine is restarting"
        better = [each.label for each in self._candidates[: self._rank] if each.label in self._failures]
        notes = (*(f"{label} failed: {self._failures[label]}." for label in better), *self._notes)
        return Health(
            bool(self._process) and not is_frozen,
            "the engine's process is frozen. The next request will restart it" if is_frozen else detail,
            self._restarts,
            sum(self._calls.values()),
            self._candidates[self._rank].plan,
            notes,
        )

    async def start(self) -> None:
        """Start the best plan that works. Raise EngineError, with each plan's cause, if none does.

        If a damaged file in the data folder is the cause, it keeps trying in the background instead.
        """
        try:
            await self._launch()
        except EngineError:
            if not self._has_met_damage:
                raise
        self._background.start(self._watch())

    async def stop(self) -> None:
        await self._background.stop()
        if self._process:
            await self._process.stop()

    async def switch_to(self, candidate: Candidate) -> None:
        """Move to another plan. The current one serves until the new one has passed its self-test."""
        process = await WorkerProcess.start(await in_thread(candidate.prepare, is_background=True))
        try:
            async with self._lock.held(False, next(self._arrivals)):
                self._candidates = [*self._candidates[: self._rank], candidate, *self._candidates[self._rank :]]
                process, self._process, self._problem = self._process or process, process, None
        finally:
            if process is not self._process:
                await process.stop()

    async def call(self, method: Callable[[E, *Arguments], R], *arguments: *Arguments) -> R:
        """Run a method of the engine's Protocol in the worker, as in `call(AsrEngine.transcribe, clips, "en")`.

        If the worker dies during the call, its successor runs it once more. A cancelled call leaves the queue.
        """
        return await self._call(method, arguments, gives_way=False)

    async def call_when_free(self, method: Callable[[E, *Arguments], R], *arguments: *Arguments) -> R:
        """As `call`, for work that nobody is standing and waiting for. If it is interrupted, it begins again."""
        return await self._call(method, arguments, gives_way=True)

    async def _call(self, method: Callable[..., R], arguments: tuple[object, ...], *, gives_way: bool) -> R:
        if self._problem:
            raise EngineError(self._problem)
        arrival = next(self._arrivals)
        self._calls[gives_way] += 1
        try:
            while True:
                await (self._turn_for_file(arrival) if gives_way else self._turn_for_person(arrival))
                self._is_unwanted = False
                # The worker's answer has to be read even if the caller leaves, or the next caller would get it.
                answer: asyncio.Future[R] = asyncio.get_running_loop().create_future()
                running = self._background.start(self._answer(answer, method.__name__, arguments))
                try:
                    with suppress(CallInterruptedError):
                        return await answer
                except asyncio.CancelledError:
                    if not running.done():
                        self._interrupt()
                    raise
        finally:
            self._calls[gives_way] -= 1
            if gives_way:
                self._files_overdue_at = inf
            else:
                self._files_wait_until = time.monotonic() + AFTER_PERSON_S

    async def _turn_for_person(self, arrival: int) -> None:
        if self._calls[True]:
            self._files_overdue_at = min(self._files_overdue_at, time.monotonic() + MAX_GIVING_WAY_S)
        if self._gives_way:
            self._interrupt()
        await self._lock.acquire(False, arrival)
        self._gives_way = False

    async def _turn_for_file(self, arrival: int) -> None:
        while time.monotonic() < self._files_overdue_at:
            try:
                async with asyncio.timeout(AFTER_PERSON_S):  # to look at the time again
                    await self._lock.acquire(True, arrival)
            except TimeoutError:
                continue
            wait_s = AFTER_PERSON_S if self._calls[False] else self._files_wait_until - time.monotonic()
            if wait_s <= 0:
                self._gives_way = True
                return
            self._lock.release()
            await asyncio.sleep(wait_s)
        self._files_overdue_at = inf  # one file gets a turn, behind the people who are waiting now
        await self._lock.acquire(False, next(self._arrivals))
        self._gives_way = False

    def _interrupt(self) -> None:
        self._is_unwanted = True
        if self._busy:
            self._busy.interrupt()

    async def _answer(self, answer: asyncio.Future[Any], method: str, arguments: tuple[object, ...]) -> None:
        """Run one call, with one retry, and release the lock that `call` took."""
        try:
            try:
                result = await self._call_once(method, arguments)
            except WorkerLostError:
                if answer.cancelled():
                    return
                result = await self._call_once(method, arguments)
        except Exception as error:
            if not answer.cancelled():
                answer.set_exception(error)
        else:
            if not answer.cancelled():
                answer.set_result(result)
        finally:
            answer.cancel()  # has an effect only when the service is stopping
            self._lock.release()

    async def _call_once(self, method: str, arguments: tuple[object, ...]) -> Any:
        if self._problem:
            raise EngineError(self._problem)
        process = self._process or await self._launch()
        if self._is_unwanted:
            raise CallInterruptedError("the call was interrupted")
        try:
            self._busy = process
            try:
                return await process.call(method, *arguments)
            finally:
                self._busy = None
        except UnexpectedEngineError as error:
            # The self-test tells a bad request from a bad engine, such as a GPU that has fallen off the bus.
            try:
                await process.call("self_test")
            except NookvoxError:
                await self._lost(process, str(error))
                raise WorkerLostError(str(error)) from None
            raise
        except WorkerLostError as error:
            await self._lost(process, str(error))
            raise

    async def _lost(self, process: WorkerProcess, cause: str) -> None:
        """Count a worker's failure, and step down to the next plan if this one keeps failing."""
        if process is not self._process:
            return
        self._process = None
        self._restarts += 1
        now = time.monotonic()
        self._crash_times.append(now)
        keeps_crashing = len(self._crash_times) == CRASHES_TO_STEP_DOWN and now - self._crash_times[0] < CRASH_MEMORY_S
        if keeps_crashing and self._rank + 1 < len(self._candidates):
            _log.warning("%s: %s keeps failing: %s. Stepping down.", self._role, self.label, cause)
            self._failures[self.label] = cause.rstrip(".")
            self._rank += 1
            self._crash_times.clear()
        else:
            _log.warning("%s: %s: %s. Restarting it.", self._role, self.label, cause)
        await process.stop()

    async def _launch(self) -> WorkerProcess:
        """Start the best plan that passes its self-test, from the current one down."""
        failures: dict[str, str] = {}
        for rank in range(self._rank, len(self._candidates)):
            candidate = self._candidates[rank]
            try:
                self._process = await WorkerProcess.start(await in_thread(candidate.prepare))
            except (NookvoxError, OSError) as error:
                self._has_met_damage |= isinstance(error, StoredFileError)
                cause = str(error).rstrip(".")
                failures.setdefault(cause, candidate.label)
                self._failures[candidate.label] = cause
                if rank + 1 < len(self._candidates):
                    _log.warning("%s: %s failed: %s. Trying the next plan.", self._role, candidate.label, cause)
            else:
                self._rank, self._problem = rank, None
                self.has_started.set()
                return self._process
        self._problem = " ".join(f"{self._role}: {label}: {cause}." for cause, label in failures.items())
        raise EngineError(self._problem)

    async def _watch(self) -> None:
        """Restart a worker that dies between requests, and keep trying while none will start."""
        backoff, failure = Backoff(FIRST_RETRY_S, LONGEST_RETRY_S), WarnOnce(_log)
        while True:
            if process := self._process:
                backoff.reset()
                failure.resolve()
                cause = await process.ended()
                async with self._lock.held(False, next(self._arrivals)):
                    await self._lost(process, cause)
            async with self._lock.held(False, next(self._arrivals)):
                try:
                    if not self._process:
                        await self._launch()
                    continue
                except EngineError as error:
                    failure.warn(error)
                    self._rank = 0
            await backoff.wait()
