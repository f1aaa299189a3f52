"""The service's side of one worker process: starting it, calling it within a time limit, and stopping it."""

import asyncio
import contextlib
import logging
import os
import pickle
import signal
import socket
import sys
import time
from pathlib import Path
from typing import Any, Self

from nookvox.core.children import end_with_us
from nookvox.core.errors import EngineError, NookvoxError
from nookvox.core.out_of_memory import sign_in, too_little_memory
from nookvox.core.workers.launch import INTERRUPT, LENGTH, Launch

_log = logging.getLogger(__name__)

# Engines get their models from us and must never fetch or report anything. numpy's own threads only get in their way.
ENVIRONMENT = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "OPENBLAS_NUM_THREADS": "1"}
# By default OpenMP threads spin a hundred times longer while they wait for each other, which makes an engine
# several times slower as soon as another program wants a core.
DEFAULTS = {"GOMP_SPINCOUNT": "3000"}

# A call's time limit, in self-tests. The heaviest call takes as long as about 25 of them.
SELF_TESTS_PER_CALL = 60


class WorkerLostError(EngineError):
    """The worker process died, or hung and was killed."""


class UnexpectedEngineError(EngineError):
    """The engine raised an exception that it did not plan for. The process lives."""


class CallInterruptedError(EngineError):
    """The engine gave up the call, as it was asked to."""


class WorkerProcess:
    """One running worker. Its output goes to the debug log, and the last line of it explains a crash."""

    def __init__(
        self,
        launch: Launch,
        process: asyncio.subprocess.Process,
        channel: tuple[asyncio.StreamReader, asyncio.StreamWriter],
    ) -> None:
        self.launch = launch
        self._process = process
        self._reader, self._writer = channel
        self._limit_s = launch.start_limit_s
        self._last_output = ""
        self._output_end = b""  # a library may write one line in several pieces
        self._memory_sign: str | None = None  # in the output since the last reply
        self._listening = asyncio.create_task(self._listen())

    @classmethod
    async def start(cls, launch: Launch) -> Self:
        """Start a worker, and return once its engine is loaded and has passed its self-test."""
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "nookvox.core.workers.main", str(theirs.fileno()), launch.engine),
                pass_fds=[theirs.fileno()],
                env={**DEFAULTS, **os.environ, **ENVIRONMENT, **launch.environment},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C is for the service, which stops its workers in order
            )
        end_with_us(process.pid, whole_group=True)  # an engine that hangs would never notice that its service is gone
        if launch.is_background:
            _lower_priority(process.pid)
        self = cls(launch, process, await asyncio.open_unix_connection(sock=ours))
        try:
            await self.call("__init__", launch.engine, launch.config, launch.extra)
            began = time.monotonic()
            await self.call("self_test")
        except BaseException:
            await self.stop()
            raise
        slow_call_s = SELF_TESTS_PER_CALL * (time.monotonic() - began)
        self._limit_s = max(launch.call_limit_s, min(slow_call_s, 10 * launch.call_limit_s))
        return self

    async def call(self, method: str, *arguments: object) -> Any:
        """Run one method. Calls must not overlap."""
        request = pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL)
        try:
            async with asyncio.timeout(self._limit_s):
                self._writer.write(LENGTH.pack(len(request)) + request)
                (length,) = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
                kind, value = pickle.loads(await self._reader.readexactly(length))
        except TimeoutError:
            await self.stop()
            raise WorkerLostError(f"the engine hung for {self._limit_s:.0f} s") from None
        except (OSError, asyncio.IncompleteReadError):
            raise WorkerLostError(await self.ended()) from None
        self._last_output, self._output_end, self._memory_sign = "", b"", None
        if kind == "ok":
            return value
        if kind == "interrupted":
            raise CallInterruptedError("the call was interrupted")
        if kind == "out-of-memory":
            raise UnexpectedEngineError(too_little_memory(value, self.launch.memory_advice))
        raise value if isinstance(value, NookvoxError) else UnexpectedEngineError(value)

    @property
    def is_frozen(self) -> bool:
        """Whether a signal has stopped the process."""
        with contextlib.suppress(OSError):
            return Path(f"/proc/{self._process.pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"T")
        return False

    def interrupt(self) -> None:
        """Ask the engine to give up the present call. It may finish it all the same."""
        if not self._writer.is_closing():
            self._writer.write(INTERRUPT)

    async def ended(self) -> str:
        """Wait for the process to end, and say how it did."""
        status = await self._process.wait()
        await asyncio.wait([self._listening], timeout=1)
        if status == -signal.SIGKILL:
            return f"the engine was killed, perhaps for lack of memory. {self.launch.memory_advice}"
        if self._memory_sign:
            return too_little_memory(self._memory_sign, self.launch.memory_advice)
        how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
        return f"the engine {how}" + (f" after saying: {self._last_output}" if self._last_output else "")

    async def stop(self) -> None:
        self._writer.transport.abort()
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        # A process that is stuck in a GPU driver cannot even be killed.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), 5)

    async def _listen(self) -> None:
        assert self._process.stdout
        while output := await self._process.stdout.read(65536):
            self._output_end = self._output_end[-200:] + output
            if text := output.decode(errors="replace").strip():
                for line in text.split("\n"):
                    _log.debug("%s: %s", self.launch.label, line)
                self._memory_sign = sign_in(self._output_end.decode(errors="replace")) or self._memory_sign
                self._last_output = text.splitlines()[-1].strip()[:300]


def _lower_priority(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
        # A worker has a session of its own, and the kernel may share the CPU among sessions before it looks at that.
        Path(f"/proc/{pid}/autogroup").write_text("19")
