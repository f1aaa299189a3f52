"""Watching and breaking the processes that a test has started."""

import os
import re
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from rig.waiting import wait_until
from support.command import children


def worker_of(process, role):
    return wait_until(lambda: children(process.pid, f"nookvox.{role}.engine"), f"the {role} worker")[0]


def peak_memory_mb(*pids):
    return sum(int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) for pid in pids) / 1024


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


@contextmanager
def frozen(pid):
    """Work that is sent to a frozen worker stays unfinished for as long as the test needs."""

    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
