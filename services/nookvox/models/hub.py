"""Downloads files from Hugging Face, and checks them against their published checksums."""

import hashlib
import logging
import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from nookvox.core.backoff import Backoff
from nookvox.core.errors import ModelError, missing_module
from nookvox.models import transfer

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

_log = logging.getLogger(__name__)

FIRST_PROGRESS_S, LONGEST_PROGRESS_S = 2, 20  # between lines in the log


class DownloadError(ModelError):
    """A download has failed. What has arrived is worth keeping for the next try."""


@dataclass(frozen=True)
class RemoteFile:
    """A file in a repository, with what it takes to check its download."""

    path: str
    size_bytes: int
    algorithm: Literal["sha256", "md5", "git"]  # the hub lists small files by their git object id
    checksum: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


class _Repository(BaseModel):
    """The hub's description of a repository."""

    sha: str | None = None


class _LargeFile(BaseModel):
    oid: str


class _TreeEntry(BaseModel):
    """A file or a folder in the hub's listing."""

    type: str
    path: str
    oid: str
    size: int = 0
    lfs: _LargeFile | None = None


class _Progress:
    """Logs how far a download is, at growing intervals."""

    def __init__(self, name: str, total_bytes: int) -> None:
        self.finished_bytes = 0  # of the files before the present one
        self._name, self._total_bytes = name, total_bytes
        self._intervals = Backoff(FIRST_PROGRESS_S, LONGEST_PROGRESS_S)
        self._due_at = time.monotonic() + self._intervals.next_s()

    def note(self, file_bytes: int) -> None:
        if time.monotonic() > self._due_at:
            self._due_at = time.monotonic() + self._intervals.next_s()
            arrived_bytes = self.finished_bytes + file_bytes
            _log.info("%s: %.0f of %.0f MB", self._name, arrived_bytes / 1e6, self._total_bytes / 1e6)


def checksum(path: Path, algorithm: str = "sha256") -> str:
    name, prefix = ("sha1", b"blob %d\0" % path.stat().st_size) if algorithm == "git" else (algorithm, b"")
    digest = hashlib.new(name, prefix, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()


def list_files(repository: str, revision: str | None) -> tuple[str, list[RemoteFile]]:
    """The commit that `revision` names, and the files at its top level."""
    with _explained(repository):
        from huggingface_hub import constants

        api = f"{constants.ENDPOINT}/api/models/{repository}"
        commit = revision or _Repository.model_validate_json(transfer.read(api, repository)).sha or "main"
        entries = TypeAdapter(list[_TreeEntry]).validate_json(transfer.read(f"{api}/tree/{commit}", repository))
    return commit, [
        RemoteFile(entry.path, entry.size, "sha256", entry.lfs.oid)
        if entry.lfs
        else RemoteFile(entry.path, entry.size, "git", entry.oid)
        for entry in entries
        if entry.type == "file"
    ]


def download(
    repository: str, revision: str, files: Collection[RemoteFile], folder: Path, name: str | None = None
) -> Iterator[Path]:
    """Fetch the files into `folder`, the smallest first, and yield each once it is checked. `name` is for the log.

    What an earlier try left of them in the folder is resumed, and anything else there is removed.
    """
    name, total_bytes = name or repository, sum(file.size_bytes for file in files)
    for path in set(folder.iterdir()) - {folder / file.name for file in files}:
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
    earlier_mb = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    resumed = f", of which {earlier_mb:.0f} MB are here" if earlier_mb else ""
    _log.info("Downloading %s (%.0f MB%s)", name, total_bytes / 1e6, resumed)
    progress = _Progress(name, total_bytes)
    for file in sorted(files, key=lambda file: file.size_bytes):
        with _explained(repository):
            _download_file(repository, revision, file, folder / file.name, progress)
        progress.finished_bytes += file.size_bytes
        yield folder / file.name


def _download_file(repository: str, revision: str, file: RemoteFile, path: Path, progress: _Progress) -> None:
    from huggingface_hub import hf_hub_url

    url = hf_hub_url(repository, file.path, revision=revision)
    # An earlier try's part may be damaged, or of another revision. The file is then fetched once more, whole.
    for _ in range(2 if path.exists() else 1):
        transfer.save(url, file.name, path, file.size_bytes, progress.note)
        if checksum(path, file.algorithm) == file.checksum:
            return
        path.unlink()
    raise transfer.TransferError(f"{file.name} does not match its checksum")


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    """Turn a failed transfer into an error with a fix. A disk's errors pass through."""
    try:
        yield
    except ImportError as error:
        raise ModelError(missing_module(error, "all")) from None
    except (transfer.TransferError, ValueError) as error:
        if (status := getattr(error, "status", None)) in (401, 403, 404):
            raise DownloadError(
                f"{repository}: Hugging Face refuses or lacks it (HTTP {status}). "
                "Check the name, and set HF_TOKEN if it is private."
            ) from None
        cause = "the answer is not Hugging Face's" if isinstance(error, ValidationError) else str(error).rstrip(".")
        raise DownloadError(
            f"{repository}: cannot download it: {cause}. Check the internet connection, and for a proxy or a "
            "sign-in page in the way. A model needs it only once."
        ) from None
