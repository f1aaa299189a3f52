"""An engine that fails to order. It starts in a fraction of the time of a real one."""

import ctypes
import fcntl
import os
import sys
import termios
import threading
import time
from pathlib import Path

from nookvox.core.errors import EngineError, ModelError
from nookvox.core.workers.interruption import checkpoint, interruptible


class FakeEngine:
    def __init__(self, config):
        self._name, self._fault = config
        self._poisoned = False
        if self._fault == "import":
            import a_module_that_moved  # noqa: F401
        if self._fault == "build":
            raise RuntimeError("unsupported operator Foo")

    def self_test(self):
        if self._fault == "abort":
            print("memory access fault", file=sys.stderr, flush=True)
            os.abort()
        if self._fault == "hang":
            os.read(os.pipe()[0], 1)
        if self._fault == "nonsense" or self._poisoned:
            raise EngineError("the answer is wrong")

    def name(self):
        return self._name

    def crash(self, tally):
        with Path(tally).open("a") as file:
            file.write("x")
        os._exit(3)

    def long_work(self, tally, tries):
        """It never ends by itself, except at the last try. Each try is counted in a file."""
        with Path(tally).open("a") as file:
            file.write("x")
        if Path(tally).stat().st_size < tries:
            stopped = threading.Event()
            with interruptible(stopped.set):
                stopped.wait()
            checkpoint()
        return "done"

    def use_too_much_memory(self, how):
        """Each way but one asks a real library for more than any address space holds."""
        if how == "python":
            bytearray(2**60)
        if how == "c++":
            ctypes.CDLL("libstdc++.so.6")._Znwm(ctypes.c_size_t(2**60))  # operator new; nothing catches its exception
        if how == "rust":  # as its allocator does
            for piece in ("memory allocation of ", "4096", " bytes failed\n", "stack backtrace:\n"):
                self.say(piece)
            os.abort()
        from onnx import parser

        from nookvox.core.workers.onnx_session import open_session

        graph = "huge (int64[1] size) => (float[N] zeros) { zeros = ConstantOfShape(size) }"
        model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')
        try:
            open_session(model.SerializeToString()).run(None, {"size": [2**58]})
        except Exception:
            raise ModelError("cannot load the model. Restore it.") from None

    def say(self, text, then_abort=False):
        """Write to the output, and return once the service has read it."""
        os.write(2, text.encode())
        while any(fcntl.ioctl(2, termios.FIONREAD, bytes(4))):
            time.sleep(0.001)
        if then_abort:
            os.abort()

    def stumble(self):
        raise IndexError("an odd request")

    def lose_gpu(self):
        self._poisoned = self._name == "gpu"
        if self._poisoned:
            raise RuntimeError("the device has fallen off the bus")
        return self._name
