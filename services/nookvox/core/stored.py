"""The JSON files in the data folder: written whole or not at all, and marked with a format version.

SD cards damage files. So a damaged one is set aside with a warning, and nookvox runs without it. Those whose loss
would hurt also have a spare copy beside them.
"""

import errno
import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Generic, Self, TypeVar

from pydantic import BaseModel, ValidationError

from nookvox.core.atomic_write import write_atomically
from nookvox.core.errors import StoredFileError

_log = logging.getLogger(__name__)

SET_ASIDE, SPARE = ".damaged", ".spare"  # added to a file's name


class NewerFormatError(StoredFileError):
    """A stored file was written by a later release."""


class DamagedFileError(StoredFileError):
    """A stored file does not fit its schema, or the disk cannot read it."""


class Stored(BaseModel):
    """The base of the JSON files in the data folder. To change a format, raise its `version`, and migrate."""

    version: int = 1

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Read the file, or return None if there is none."""
        try:
            content = path.read_bytes()
            if Stored.model_validate_json(content).version > cls.model_fields["version"].default:
                raise NewerFormatError(f"{path}: written by a newer nookvox. Upgrade, or use another --data-dir.")
            return cls.model_validate_json(content)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except PermissionError:
            raise
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.errors()[0]["msg"]
            raise DamagedFileError(f"{path} is damaged ({cause}).") from None

    def save(self, path: Path, *, secret: bool = False) -> None:
        write_atomically(path, self.model_dump_json(indent=2).encode() + b"\n", secret=secret)


S = TypeVar("S", bound=Stored)


class StoredFile(Generic[S]):
    """One file that nookvox can run without. Reading never fails; writing and deleting may raise OSError."""

    def __init__(
        self,
        schema: type[S],
        path: Path,
        if_lost: str,
        *,
        has_spare: bool = False,
        secret: bool = False,
        may_be_deleted: bool = False,
    ) -> None:
        """`if_lost` is a sentence that tells the user what running without the file means.

        A file system check may delete a damaged file, so its spare then takes its place, unless it `may_be_deleted`.
        """
        self._may_be_deleted = may_be_deleted
        self.path = path
        self._schema = schema
        self._if_lost = if_lost
        self._spare = path.with_name(path.name + SPARE) if has_spare else None
        self._secret = secret
        self.is_left_alone = False

    def read(self, stand_in: S | None = None) -> S | None:
        """The content, or None if there is no such file. `stand_in` takes the place of a content that is lost."""
        try:
            content = self._schema.load(self.path)
        except DamagedFileError:
            # Another reader may have found it too. The second must not set aside what the first has put in its place.
            with _one_at_a_time(self.path.parent), suppress(NewerFormatError, PermissionError):
                try:
                    self._schema.load(self.path)
                except DamagedFileError as error:
                    return self._replace_damaged(error, stand_in)
            return self.read(stand_in)
        except (NewerFormatError, PermissionError) as error:
            # It may be whole, so it is never overwritten.
            self.is_left_alone = True
            cause = f"{self.path}: {error.strerror}. Check its owner." if isinstance(error, OSError) else error
            _warn_once(f"{cause} Running without it. {self._if_lost}")
            return stand_in
        if content is None and not self._may_be_deleted and (content := self._read_spare()):
            _warn_once(f"{self.path} is missing. Its spare copy takes its place.")
            with suppress(OSError):
                content.save(self.path, secret=self._secret)
        if content and content != self._read_spare():
            self._write_spare(content)
        return content

    def write(self, content: S) -> None:
        with self._without_spare():
            content.save(self.path, secret=self._secret)
        self._write_spare(content)

    def delete(self) -> None:
        with self._without_spare():
            self.path.unlink(missing_ok=True)

    @contextmanager
    def _without_spare(self) -> Iterator[None]:
        """Take the spare away for a change, so that it is never older than the file. If that fails, put it back."""
        if self.is_left_alone:
            raise PermissionError(errno.EPERM, "it could not be read, and so is left alone")
        if not (self._spare and self._spare.exists()):
            yield
            return
        earlier = self._spare.replace(self._spare.with_suffix(".earlier"))
        try:
            yield
        except OSError:
            earlier.replace(self._spare)
            raise
        earlier.unlink()

    def _read_spare(self) -> S | None:
        with suppress(StoredFileError, OSError):
            return self._schema.load(self._spare) if self._spare else None
        return None

    def _write_spare(self, content: S) -> None:
        if self._spare:
            with suppress(OSError):
                content.save(self._spare, secret=self._secret)

    def _replace_damaged(self, error: DamagedFileError, stand_in: S | None) -> S | None:
        spare, aside = self._read_spare(), self.path.with_name(self.path.name + SET_ASIDE)
        content, fate = spare or stand_in, "It cannot be set aside on this disk."
        with suppress(OSError):
            aside.unlink(missing_ok=True)
            # It keeps its own name until it is replaced. Otherwise a failure here would look like a first start.
            (os.link if self.path.is_file() else os.rename)(self.path, aside)
            fate = f"It is set aside as {aside.name}."
        with suppress(OSError):
            if content:
                content.save(self.path, secret=self._secret)
            else:
                self.path.unlink()
        _warn_once(f"{error} {fate} {'Its spare copy takes its place.' if spare else self._if_lost}")
        return content


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """Keep other threads and processes out. Locking the folder itself works on a full or read-only disk too."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@cache
def _warn_once(message: str) -> None:
    """Several parts read the same file, and on a read-only disk each finds it as the first did."""
    _log.warning("%s", message)
