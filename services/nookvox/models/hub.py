"""Downloads files from Hugging Face, and checks them against their published checksums."""

import errno
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nookvox.core.errors import ModelError, missing_module

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


@dataclass(frozen=True)
class RemoteFile:
    """A file in a repository, with what it takes to check its download."""

    path: str
    size_bytes: int
    algorithm: Literal["sha256", "md5", "git"]  # the hub lists small files by their git object id
    checksum: str


def checksum(path: Path, algorithm: str = "sha256") -> str:
    name, prefix = ("sha1", b"blob %d\0" % path.stat().st_size) if algorithm == "git" else (algorithm, b"")
    digest = hashlib.new(name, prefix, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()


def list_files(repository: str, revision: str | None) -> tuple[str, list[RemoteFile]]:
    """The commit that `revision` names, and the files at its top level."""
    with _explained(repository):
        from huggingface_hub import HfApi
        from huggingface_hub.hf_api import RepoFile

        api = HfApi()
        commit = revision or api.model_info(repository).sha or "main"
        return commit, [
            RemoteFile(entry.path, entry.size, "sha256", entry.lfs.sha256)
            if entry.lfs
            else RemoteFile(entry.path, entry.size, "git", entry.blob_id)
            for entry in api.list_repo_tree(repository, revision=commit)
            if isinstance(entry, RepoFile)
        ]


def download(repository: str, revision: str, file: RemoteFile, folder: Path) -> Path:
    """Fetch one file, with a progress bar, to somewhere below `folder`."""
    with _explained(repository):
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(repository, file.path, revision=revision, local_dir=folder))
    if path.stat().st_size != file.size_bytes or checksum(path, file.algorithm) != file.checksum:
        raise ModelError(
            f"{repository}: the download of {path.name} does not match its checksum. "
            "Try again, and check for a proxy or a sign-in page in the way."
        )
    return path


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    """Turn whatever huggingface_hub raises into a ModelError with a fix. A disk's errors pass through."""
    try:
        yield
    except ImportError as error:
        raise ModelError(missing_module(error, "all")) from None
    except Exception as error:  # the library passes on the exceptions of whichever transport it used
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, OSError) and cause.errno in _DISK_TROUBLE:
            raise cause from None
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (401, 403, 404):
            raise ModelError(
                f"{repository}: Hugging Face refuses or lacks it (HTTP {status}). "
                "Check the name, and set HF_TOKEN if it is private."
            ) from None
        reason = (str(cause).strip().splitlines() or [type(cause).__name__])[0].rstrip(".")
        raise ModelError(
            f"{repository}: cannot download it: {reason}. Check the internet connection, and for a proxy or a "
            "sign-in page in the way. A model needs it only once."
        ) from None
