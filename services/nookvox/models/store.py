"""The downloaded models in the data folder. A model is a folder with a manifest, and appears whole or not at all."""

import errno
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import BaseModel

from nookvox.core.errors import DamagedModelError, ModelError
from nookvox.core.stored import DamagedFileError, Stored
from nookvox.models.hub import checksum
from nookvox.models.incoming import SCRATCH, WorkFolder, discard_forgotten, work_folders

_log = logging.getLogger(__name__)

MANIFEST = "manifest.json"
DAMAGED_MANIFEST = f"{MANIFEST} is damaged"
CONVERTED = "converted-"  # begins the name of a copy that is made from a user's folder

_passed: set[tuple[Path, int]] = set()  # the folders that this process has checked, each with its time of change
_used_unchecked: set[tuple[Path, int]] = set()  # those of them that it could neither check nor fetch again


class FileRecord(BaseModel):
    """One file as it was when its model was installed."""

    size_bytes: int
    modified_ns: int
    sha256: str


class Manifest(Stored):
    """The format of a model's manifest.json."""

    source: str
    files: dict[str, FileRecord]


@dataclass(frozen=True)
class StoredModel:
    """One model's folder in the data folder, whether or not the model is there yet."""

    data_dir: Path
    kind: str
    name: str

    @property
    def folder(self) -> Path:
        return self.data_dir / "models" / self.kind / quote(self.name, safe="")

    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.folder.iterdir())

    @property
    def work(self) -> WorkFolder:
        return WorkFolder(self.data_dir, f"{self.kind}-{self.folder.name}")

    def problem(self, *, thorough: bool = False) -> str | None:
        """The reason why the model cannot be used, or None.

        Unless `thorough`, only the files whose time of change differs from the manifest's are read.
        """
        try:
            manifest = Manifest.load(self.folder / MANIFEST)
        except DamagedFileError:
            return DAMAGED_MANIFEST
        if manifest is None:
            return f"{MANIFEST} is missing"
        for name, record in manifest.files.items():
            path = self.folder / name
            if not path.is_file():
                return f"{name} is missing"
            status = path.stat()
            if status.st_size != record.size_bytes:
                return f"{name} has {status.st_size} bytes, not {record.size_bytes}"
            try:
                if (thorough or status.st_mtime_ns != record.modified_ns) and checksum(path) != record.sha256:
                    return f"{name} does not match its checksum"
            except OSError as error:
                return f"{name} cannot be read ({error.strerror})"
        return None

    def ensure(self, fetch: Callable[[Path, Path], str], *, thorough: bool = False) -> Path:
        """The model's folder. If need be, `fetch(folder, scratch)` fills a new one and returns its source.

        `scratch` may hold what an interrupted `fetch` left there.
        A process reads every file at its first use, as a failing disk changes them without touching their times.
        """
        is_new = self._version not in _passed
        problem = self.problem(thorough=thorough or is_new)
        # A damaged manifest says nothing of the files, which must still pass their engine's self-test.
        can_do_without = problem == DAMAGED_MANIFEST and not thorough
        if problem and not (can_do_without and self._version in _used_unchecked):
            try:
                self._fetch_once(fetch, thorough or is_new)
            except ModelError as error:
                if not self.folder.exists():
                    raise
                message = f"{self.name}: {problem}, and it cannot be fetched again: {error}"
                if not can_do_without:
                    raise DamagedModelError(message) from None
                _log.warning("%s Using its files unchecked.", message)
                _used_unchecked.add(self._version)
        if is_new:
            discard_forgotten(self.data_dir)
        _passed.add(self._version)
        return self.folder

    @property
    def _version(self) -> tuple[Path, int]:
        return self.folder, self.folder.stat().st_mtime_ns if self.folder.exists() else 0

    def _fetch_once(self, fetch: Callable[[Path, Path], str], thorough: bool) -> None:
        try:
            with self.work.held(self.name) as work:
                # Another process may have fetched it while we waited.
                if problem := self.problem(thorough=thorough):
                    if self.folder.exists():
                        _log.warning("%s: %s. Fetching it again.", self.name, problem)
                    self._install(fetch, work)
        except OSError as error:
            raise ModelError(
                f"{self.name}: cannot write to {self.data_dir}: {error.strerror}. Make room, or use another --data-dir."
            ) from None

    @property
    def remedy(self) -> str:
        """The command that repairs a damaged model. A converted copy is removed, and made again on its next use."""
        return f"nookvox models {'remove' if self.name.startswith(CONVERTED) else 'pull'} {self.name}"

    def remove(self) -> None:
        """Remove the model, and what an interrupted download of it has left."""
        try:
            with self.work.held(self.name) as work, suppress(FileNotFoundError):
                self.folder.rename(work / "old")
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            # A full disk has no room even for the folder to move it to. Without its manifest, it is no model.
            (self.folder / MANIFEST).unlink(missing_ok=True)
            shutil.rmtree(self.folder)

    def _install(self, fetch: Callable[[Path, Path], str], work: Path) -> None:
        new = work / "new"
        new.mkdir()
        source = fetch(new, work / SCRATCH)
        Manifest(source=source, files={file.name: _record(file) for file in new.iterdir()}).save(new / MANIFEST)
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        if self.folder.exists():
            self.folder.rename(work / "old")
        new.rename(self.folder)


def _record(path: Path) -> FileRecord:
    with path.open("rb") as file:
        os.fsync(file.fileno())  # the manifest must not vouch for what a power cut can still lose
    status = path.stat()
    return FileRecord(size_bytes=status.st_size, modified_ns=status.st_mtime_ns, sha256=checksum(path))


def installed(data_dir: Path, kind: str) -> list[StoredModel]:
    """The models of one kind that have a folder, whether or not they are whole."""
    folders = sorted((data_dir / "models" / kind).glob("*/"))
    return [StoredModel(data_dir, kind, unquote(folder.name)) for folder in folders if folder.is_dir()]


def incoming(data_dir: Path, kind: str) -> list[StoredModel]:
    """The models of one kind whose download is running, or was interrupted."""
    names = (folder.name.partition("-") for folder in work_folders(data_dir))
    return [StoredModel(data_dir, kind, unquote(name)) for its_kind, _, name in names if its_kind == kind]
