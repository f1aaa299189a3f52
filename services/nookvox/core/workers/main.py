"""The program that a worker process runs: it builds one engine, then runs its methods on request."""

import pickle
import pkgutil
import socket
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from nookvox.core.errors import EngineError, NookvoxError, missing_module
from nookvox.core.out_of_memory import sign_behind
from nookvox.core.workers.interruption import Interrupted, watch
from nookvox.core.workers.launch import INTERRUPT, LENGTH, Outcome


class _Host:
    """Holds the worker's engine. The first request, `__init__`, builds it."""

    def __init__(self) -> None:
        self._engine: object = None
        self._extra = "all"

    def run(self, method: str, arguments: tuple[Any, ...]) -> object:
        try:
            if method == "__init__":
                engine, config, self._extra = arguments
                self._engine = pkgutil.resolve_name(engine)(config)
                return None
            return getattr(self._engine, method)(*arguments)
        except ImportError as error:
            raise EngineError(missing_module(error, self._extra)) from None


def _attempt(work: Callable[[], object]) -> Outcome:
    """Run one request, and turn its result or exception into a reply."""
    try:
        return "ok", work()
    except Interrupted:
        return "interrupted", None
    except Exception as error:
        if sign := sign_behind(error):
            traceback.print_exc()
            return "out-of-memory", sign
        if isinstance(error, NookvoxError):
            return "error", error
        traceback.print_exc()
        return "unexpected", " ".join(f"{type(error).__name__}: {error}".split())[:500]


def _received(channel: socket.socket, size: int) -> bytearray:
    message = bytearray()
    while len(message) < size and (part := channel.recv(size - len(message))):
        message += part
    return message


def main() -> None:
    host = _Host()
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        watch(channel)
        # With a buffered reader, an interruption could be read along with its call, and go unseen.
        while header := channel.recv(LENGTH.size, socket.MSG_WAITALL):
            if header == INTERRUPT:
                continue
            request = pickle.loads(_received(channel, LENGTH.unpack(header)[0]))
            reply = pickle.dumps(_attempt(partial(host.run, *request)), pickle.HIGHEST_PROTOCOL)
            channel.sendall(LENGTH.pack(len(reply)) + reply)


if __name__ == "__main__":
    main()
