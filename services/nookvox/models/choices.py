"""choices.json: the model and the voice that were chosen on the page, and a change of them that is under way.

The web role and the services share only this file, so they may be separate processes, and no other host has a say.
The web role adds a request. The service marks it as loading, and tries the model. If that passes its self-test, it
becomes the choice. If not, the request stays, with the cause, until the user dismisses it.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from nookvox.core.stored import Stored, StoredFile

LOCK_S = 10


class Request(BaseModel):
    """A wish to change one role's model."""

    name: str | None  # None asks for the automatic choice
    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    state: Literal["asked", "loading", "failed"] = "asked"
    error: str | None = None


class Choice(BaseModel):
    """One role's entry."""

    name: str | None = None  # None leaves it to the settings
    request: Request | None = None

    def has(self, request: Request) -> bool:
        """Whether this request still stands, in whatever state."""
        return self.request is not None and self.request.id == request.id


class Choices(Stored):
    """The format of choices.json."""

    roles: dict[str, Choice] = {}


class ChoiceFile:
    """One role's access to choices.json. Reading never fails; a change may raise OSError."""

    def __init__(self, data_dir: Path, role: str) -> None:
        self.path = data_dir / "choices.json"
        self._lock_path = data_dir / "locks" / "choices"
        self._role = role

    def read(self) -> Choice:
        return (self._file().read() or Choices()).roles.get(self._role, Choice())

    def stamp(self) -> tuple[int, int] | None:
        """A value that differs after each change, and costs no read."""
        with suppress(OSError):
            status = self.path.stat()
            return status.st_ino, status.st_mtime_ns
        return None

    def put_request(self, request: Request | None) -> None:
        """Replace the request, or with None withdraw it."""
        with self._edited() as choice:
            choice.request = request

    def mark_loading(self, request: Request) -> None:
        with self._edited() as choice:
            if choice.has(request):
                choice.request = request.model_copy(update={"state": "loading"})

    def settle(self, request: Request, error: str | None) -> None:
        """Make the request the choice, or note why it failed. One that was withdrawn meanwhile changes nothing."""
        with self._edited() as choice:
            if choice.has(request) and error:
                choice.request = request.model_copy(update={"state": "failed", "error": error})
            elif choice.has(request):
                choice.name, choice.request = request.name, None

    def forget(self, name: str) -> None:
        """Drop a model that has been removed, so that the next start does not download it again."""
        with self._edited() as choice:
            if choice.name == name:
                choice.name = None
            if choice.request and choice.request.name == name:
                choice.request = None

    def _file(self) -> StoredFile[Choices]:
        return StoredFile(Choices, self.path, "The model and the voice are those of the settings.")

    @contextmanager
    def _edited(self) -> Iterator[Choice]:
        with FileLock(self._lock_path, timeout=LOCK_S):
            file = self._file()
            roles = (file.read() or Choices()).roles
            before = roles.get(self._role, Choice())
            yield (choice := before.model_copy())
            if choice != before:
                file.write(Choices(roles=roles | {self._role: choice}))
