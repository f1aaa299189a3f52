"""Writes a file whole or not at all."""

import os
import tempfile
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, secret: bool = False) -> None:
    """Replace a file so that a crash or a power cut leaves either the old content or the new.

    Only this account can read a `secret` one.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # people switch a satellite off by pulling its plug
        if secret:
            draft.chmod(0o600)
        draft.replace(path)
