"""Makes child processes end with this process, however it ends: SIGKILL and crashes included.

Each child gets a pipe, of which this process holds both ends and never uses either. Linux closes them when the process
ends, and signals the owner of one end as the other closes. The owner is the child, and the signal SIGKILL. Unlike
PR_SET_PDEATHSIG, this needs no code in the child, reaches a whole process group, and outlasts the starting thread.
"""

import fcntl
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

MAX_CHILDREN = 128  # so that a hook which leaves a program behind at every turn cannot use up our file descriptors

_pipes: dict[int, tuple[int, int]] = {}  # by owner: a process's id, or a group's with a minus sign
_lock = threading.Lock()


def end_with_us(pid: int, *, whole_group: bool = False) -> None:
    """Have this child killed when we end. With `whole_group` it leads a process group, and all in that are killed."""
    if sys.platform != "linux":
        return
    owner = -pid if whole_group else pid
    with _lock, suppress(OSError):  # it has ended already, or there is no descriptor left
        for ended in [each for each in _pipes if each == owner or not _exists(each)]:
            for end in _pipes.pop(ended):
                os.close(end)
        if len(_pipes) < MAX_CHILDREN:
            _pipes[owner] = os.pipe()
            for end in _pipes[owner]:  # either may be the first to close
                fcntl.fcntl(end, fcntl.F_SETOWN, owner)
                fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)


def run_child(command: Sequence[str], **options: Any) -> tuple[int, str]:
    """Run a program that must not outlive us. Return its exit status and its standard error."""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace", **options
    ) as child:
        end_with_us(child.pid)
        try:
            _, errors = child.communicate()
        finally:
            child.kill()
    return child.returncode, errors


def _exists(owner: int) -> bool:
    try:
        os.kill(owner, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
