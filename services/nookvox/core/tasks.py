"""Small helpers for asyncio."""

import asyncio
import concurrent.futures
import logging
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn, TypeVar

_log = logging.getLogger(__name__)

T = TypeVar("T")


async def in_thread(work: Callable[[], T], *, is_background: bool = False) -> T:
    """Run blocking work in a daemon thread. Unlike asyncio.to_thread, it does not hold up the program's exit.

    Background work, and any program that it starts, gets little of a processor that something else wants.
    """
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            if is_background:
                os.nice(19)  # on Linux, of this thread alone
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


async def first_of(*works: Coroutine[Any, Any, T]) -> T:
    """Run coroutines until one ends, cancel the others, and give its result or exception. On a tie the earlier wins."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        await cancel(*tasks)


async def all_of(*works: Coroutine[Any, Any, T]) -> list[T]:
    """Run coroutines together, and return their results. If one fails, cancel the others and raise its exception."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancel(*tasks)


async def forever() -> NoReturn:
    """Wait until cancelled."""
    while True:
        await asyncio.get_running_loop().create_future()


async def cancel(*tasks: asyncio.Future[Any] | None) -> None:
    """Cancel the tasks, wait for them to end, and ignore their exceptions."""
    real = [task for task in tasks if task is not None]
    for task in real:
        task.cancel()
    await asyncio.gather(*real, return_exceptions=True)


class Background:
    """A group of tasks that nobody awaits. It keeps them referenced, logs their crashes, and stops them together."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def stop(self) -> None:
        await cancel(*self._tasks)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            _log.error("Unexpected failure; please report it.", exc_info=task.exception())
