"""A background program with its log."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar, Self

from rig.waiting import wait_until

Argv = Sequence[str | int | Path]
Env = Mapping[str, str]

# The kernel then ends the program even if the test run is killed before it can tidy up.
_DIE_WITH_PARENT = [shutil.which("setpriv") or "setpriv", "--pdeathsig", "KILL", "--"]
# "Parent" means the thread that started it, so all programs start from one that lasts.
_starter = ThreadPoolExecutor(max_workers=1, thread_name_prefix="rig-starter")


def environment(extra: Env | None) -> dict[str, str]:
    return {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "PYTHONUNBUFFERED": "1", **(extra or {})}


class Process:
    """Starts `argv` with `env` added to the environment. Its output and errors go to one log."""

    recent: ClassVar[list["Process"]] = []
    """Every process that is open, or was closed during this test: the logs to show if it fails."""

    def __init__(self, argv: Argv, *, env: Env | None = None, cwd: Path | None = None, name: str | None = None) -> None:
        self.name = name or describe(argv)
        self._file = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._final_log = ""
        self._popen = _starter.submit(
            subprocess.Popen,
            [*_DIE_WITH_PARENT, *map(str, argv)],
            env=environment(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ).result()
        self.pid = self._popen.pid
        Process.recent.append(self)

    @property
    def closed(self) -> bool:
        return self._file.closed

    @property
    def log(self) -> str:
        if self.closed:
            return self._final_log
        descriptor = self._file.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    @property
    def returncode(self) -> int | None:
        if self.closed:
            return self._popen.returncode
        # Left unreaped until close(), so that its id cannot pass to a stranger whom we would then signal.
        status = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if status is None:
            return None
        return status.si_status if status.si_code == os.CLD_EXITED else -status.si_status

    @property
    def running(self) -> bool:
        return self.returncode is None

    def check_running(self) -> None:
        if not self.running:
            raise RuntimeError(f"{self.name} exited with status {self.returncode}:\n{self.log[-2000:]}")

    def wait_for_log(self, text: str, timeout: float = 60, *, count: int = 1) -> str:
        """Wait until `text` has appeared `count` times, and return the last such line. An exit fails at once."""

        def lines() -> list[str]:
            # In this order, or a program that logs the line and exits in between would count as failed.
            running = self.running
            found = [line for line in self.log.splitlines() if text in line]
            if len(found) < count and not running:
                self.check_running()
            return found[count - 1 :]

        return wait_until(lines, f"{text!r} in the log of {self.name}", timeout)[0]

    def wait(self, timeout: float = 30) -> int:
        wait_until(lambda: not self.running, f"{self.name} to exit", timeout)
        assert self.returncode is not None
        return self.returncode

    def send_signal(self, number: int) -> None:
        if not self.closed:
            os.kill(self.pid, number)

    def stop(self, timeout: float = 15) -> int:
        """Ask it to end, as a supervisor would, and return its exit status. Ignoring the request is an error."""
        self.send_signal(signal.SIGTERM)
        self.thaw()
        return self.wait(timeout)

    def kill(self) -> None:
        """Crash it. Its children are spared, so that a test can check that they end by themselves."""
        self.send_signal(signal.SIGKILL)
        self.wait()

    def freeze(self) -> None:
        self.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.send_signal(signal.SIGCONT)

    def close(self) -> None:
        """Kill it with its process group. The log stays readable."""
        if self.closed:
            return
        os.killpg(self.pid, signal.SIGKILL)
        self._popen.wait()
        self._final_log = self.log
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def describe(argv: Argv) -> str:
    return " ".join([Path(str(argv[0])).name, *map(str, argv[1:])]).partition("\n")[0][:80]
