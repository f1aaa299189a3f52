"""Notices when the host itself stands still, as a virtual machine does while its processors are lent to another."""

import contextlib
import multiprocessing
import os
import time
from collections.abc import Iterator
from multiprocessing.queues import SimpleQueue

TICK_S = 0.005
STALL_S = 0.02


def _watch(core: int, found: "SimpleQueue[tuple[float, float]]") -> None:
    os.sched_setaffinity(0, [core])
    with contextlib.suppress(PermissionError):  # without it, a busy core counts as a stall too
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(os.sched_get_priority_max(os.SCHED_FIFO)))
    while True:
        began = time.monotonic()
        time.sleep(TICK_S)
        if (late_s := time.monotonic() - began - TICK_S) > STALL_S:
            found.put((began, late_s))


@contextlib.contextmanager
def host_stalls() -> Iterator[list[tuple[float, float]]]:
    """After the block, the list has each stall of a core: when it began on the monotonic clock, and its seconds."""
    context, stalls = multiprocessing.get_context("spawn"), []
    found = context.SimpleQueue()
    watchers = [context.Process(target=_watch, args=(core, found), daemon=True) for core in os.sched_getaffinity(0)]
    for watcher in watchers:
        watcher.start()
    try:
        yield stalls
    finally:
        while not found.empty():
            stalls.append(found.get())
        for watcher in watchers:
            watcher.kill()
