"""Files that nookvox keeps in the data folder: written whole or not at all, and marked with a format version."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from nookvox.core.atomic_write import write_atomically
from nookvox.core.errors import NookvoxError


class NewerFormatError(NookvoxError):
    """A stored file was written by a later release."""


class DamagedFileError(NookvoxError):
    """A stored file does not fit its schema."""


class Stored(BaseModel):
    """The base of the JSON files in the data folder. To change a format, raise its `version`, and migrate."""

    version: int = 1

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Read the file, or return None if there is none."""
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

    def save(self, path: Path, *, secret: bool = False) -> None:
        write_atomically(path, self.model_dump_json(indent=2).encode() + b"\n", secret=secret)
