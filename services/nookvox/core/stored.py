"""Files that nookvox keeps in the data folder: written whole or not at all, and marked with a format version."""

import os
import tempfile
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from nookvox.core.errors import NookvoxError


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # satellites are switched off at the wall
        draft.replace(path)


class NewerFormatError(NookvoxError):
    pass


class DamagedFileError(NookvoxError):
    pass


class Stored(BaseModel):
    """A JSON document. A subclass that changes its format raises the default of `version`, and migrates."""

    version: int = 1

    @classmethod
    def load(cls, path: Path) -> Self | None:
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            return None
        try:
            if Stored.model_validate_json(content).version > cls.model_fields["version"].default:
                raise NewerFormatError(f"{path}: written by a newer nookvox. Upgrade, or use another --data-dir.")
            return cls.model_validate_json(content)
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise DamagedFileError(f"{path}: damaged ({cause}). Restore it, or delete it to start afresh.") from None

    def save(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=2).encode() + b"\n")
