"""A network namespace with a host name of its own.

It has no name in the system, only open descriptors. So runs cannot collide, and a crash leaves nothing behind.
"""

import ctypes
import os
import shutil
import socket
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from rig.process import Argv
from rig.tools import Unavailable, require

T = TypeVar("T")

# os.unshare and os.setns arrive only with Python 3.12.
_libc = ctypes.CDLL(None, use_errno=True)
CLONE_NEWUTS = 0x04000000
CLONE_NEWNET = 0x40000000


class Namespace:
    def __init__(self, hostname: str) -> None:
        require("ip", "nsenter")

        def create() -> list[int]:
            _check(_libc.unshare(CLONE_NEWNET | CLONE_NEWUTS))
            socket.sethostname(hostname)
            return [os.open(f"/proc/thread-self/ns/{kind}", os.O_RDONLY) for kind in ("net", "uts")]

        try:
            self._descriptors = _in_new_thread(create)
        except PermissionError:
            raise Unavailable(
                "network namespaces need root, or script/test on a system that allows unprivileged user namespaces"
            ) from None
        self.path, self._uts_path = (f"/proc/{os.getpid()}/fd/{descriptor}" for descriptor in self._descriptors)

    def command(self, argv: Argv) -> list[str]:
        """`argv`, made to run inside. nsenter replaces itself with the program, so the process id is the program's."""
        self._check_open()
        return [str(shutil.which("nsenter")), f"--net={self.path}", f"--uts={self._uts_path}", "--", *map(str, argv)]

    def ip(self, *commands: str) -> None:
        result = subprocess.run(
            self.command(["ip", "-batch", "-"]), input="\n".join(commands), capture_output=True, text=True
        )
        if result.returncode:
            raise RuntimeError(f"ip {commands}: {result.stderr}")

    def call(self, function: Callable[[], T]) -> T:
        self._check_open()

        def enter_and_call() -> T:
            for descriptor in self._descriptors:
                _check(_libc.setns(descriptor, 0))
            return function()

        return _in_new_thread(enter_and_call)

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())

    def _check_open(self) -> None:
        # Without its descriptors, work meant for the namespace would reach the real network.
        if not self._descriptors:
            raise RuntimeError("this network has been closed")


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _in_new_thread(function: Callable[[], T]) -> T:
    """A namespace belongs to a thread, and a throw-away thread never has to find its way back."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    # A daemon, so that a call which hangs cannot keep the test run from ending.
    threading.Thread(target=run, daemon=True).start()
    return future.result()
