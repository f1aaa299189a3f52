"""The folders in models/.incoming, where models are downloaded and converted before they take their place."""

import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from nookvox.core.errors import ModelError
from nookvox.models.hub import DownloadError

_log = logging.getLogger(__name__)

SCRATCH = "scratch"  # the part of a work folder that an interrupted download leaves for the next
WORTH_RESUMING_BYTES = 100_000
KEPT_FOR_S = 7 * 24 * 3600
MAX_STANDSTILL_S = 15 * 60  # of another process's work. A conversion on a slow host writes nothing for minutes
GLANCE_S = 0.1  # longer than `is_in_use` holds the lock


@dataclass(frozen=True)
class WorkFolder:
    """One model's work folder, and the lock that lets one process at a time use it."""

    data_dir: Path
    name: str

    @property
    def path(self) -> Path:
        return self.data_dir / "models" / ".incoming" / self.name

    def size_bytes(self) -> int:
        return sum(status.st_size for status in self._files())

    def is_in_use(self) -> bool:
        """Whether a process is working in it. If not, it is what an interrupted download has left."""
        try:
            with self._lock().acquire(GLANCE_S):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def discard(self) -> None:
        """Remove what an interrupted download has left. A running one is left alone."""
        with suppress(Timeout, FileNotFoundError), self._lock().acquire(GLANCE_S):
            shutil.rmtree(self.path)

    @contextmanager
    def held(self, model_name: str) -> Iterator[Path]:
        """Lock the folder and lend it, empty but for SCRATCH. That alone stays if a download fails in the block."""
        lock, is_resumable = self._acquired_lock(model_name), False
        try:
            (self.path / SCRATCH).mkdir(parents=True, exist_ok=True)
            self._keep_only_scratch()
            yield self.path
        except (DownloadError, KeyboardInterrupt):
            self._keep_only_scratch()
            is_resumable = self.size_bytes() >= WORTH_RESUMING_BYTES
            raise
        finally:
            if not is_resumable:
                shutil.rmtree(self.path, ignore_errors=True)
            lock.release()

    def age_s(self) -> float:
        """The time since anything in it was written."""
        return time.time() - max(status.st_mtime for status in (self.path.stat(), *self._files()))

    def _lock(self) -> BaseFileLock:
        return FileLock(self.data_dir / "locks" / self.name)

    def _acquired_lock(self, model_name: str) -> BaseFileLock:
        """Wait for the lock, for as long as its holder gets on."""
        lock, limit_s, size_bytes = self._lock(), GLANCE_S, None
        while True:
            with suppress(Timeout):
                lock.acquire(limit_s)
                return lock
            if size_bytes is None:
                _log.info("%s: waiting for another download of it", model_name)
            if size_bytes == (size_bytes := self.size_bytes()):
                raise ModelError(
                    f"{model_name}: another nookvox is downloading it, and has stood still for "
                    f"{MAX_STANDSTILL_S // 60} minutes. Stop that one, and try again."
                )
            limit_s = MAX_STANDSTILL_S

    def _keep_only_scratch(self) -> None:
        for path in self.path.iterdir():
            if path.name != SCRATCH:
                shutil.rmtree(path, ignore_errors=True)

    def _files(self) -> Iterator[os.stat_result]:
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(OSError):  # it has just been moved
                    yield Path(folder, name).stat()


def work_folders(data_dir: Path) -> list[WorkFolder]:
    """The work folders that exist: those of running downloads, and of interrupted ones."""
    return [WorkFolder(data_dir, path.name) for path in sorted((data_dir / "models" / ".incoming").glob("*/"))]


def discard_forgotten(data_dir: Path) -> None:
    """Remove the interrupted downloads that nobody has resumed for a week."""
    with suppress(OSError):
        for folder in work_folders(data_dir):
            if folder.age_s() > KEPT_FOR_S:
                folder.discard()
