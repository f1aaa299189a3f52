"""Runs a model's converter in a process of its own, so that its memory and native libraries go when it ends."""

import logging
import signal
import subprocess
import sys
from pathlib import Path

from nookvox.core.children import run_child
from nookvox.core.errors import ModelError
from nookvox.core.out_of_memory import sign_in, too_little_memory

_log = logging.getLogger(__name__)

MEMORY_ADVICE = "Choose a smaller model, or stop other programs while this one is converted."


def convert(module: str, source: Path, folder: Path, name: str) -> None:
    """Run a module that takes the two folders as its arguments."""
    _log.info("Converting %s", name)
    # A service may be answering meanwhile.
    command = ["nice", "-n", "19", sys.executable, "-P", "-m", module, str(source), str(folder)]
    status, errors = run_child(command, stdout=subprocess.DEVNULL)
    if status:
        raise ModelError(f"cannot convert {name}: {_cause(status, errors)}")


def _cause(status: int, errors: str) -> str:
    if status == -signal.SIGKILL:
        return f"it was killed, perhaps for lack of memory. {MEMORY_ADVICE}"
    if sign := sign_in(errors):
        return too_little_memory(sign, MEMORY_ADVICE)
    return (errors.strip().splitlines() or [f"the converter ended with status {status}."])[-1]
