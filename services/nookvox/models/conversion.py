"""Runs a model's converter in a process of its own, so that its memory and native libraries go when it ends."""

import logging
import subprocess
import sys
from pathlib import Path

from nookvox.core.errors import ModelError

_log = logging.getLogger(__name__)


def convert(module: str, source: Path, folder: Path, name: str) -> None:
    """Run a module that takes the two folders as its arguments."""
    _log.info("Converting %s", name)
    # A service may be answering meanwhile.
    command = ["nice", "-n", "19", sys.executable, "-P", "-m", module, str(source), str(folder)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        cause = (result.stderr.strip().splitlines() or ["it was killed, perhaps for lack of memory"])[-1]
        raise ModelError(f"cannot convert {name}: {cause}")
