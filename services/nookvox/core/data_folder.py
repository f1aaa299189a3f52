"""Looks at the data folder's disk and at the files that were set aside, for the log, the page and the doctor."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from nookvox.core.health import Part, Problem
from nookvox.core.stored import SET_ASIDE

FULL_BYTES = 1024 * 1024
MENTIONED_FOR_S = 7 * 24 * 3600  # an add-on's user cannot delete a file to end the mention
MEANWHILE = "Choices and timers will not survive a restart, and nothing can be downloaded."


def nearest_folder(data_dir: Path) -> Path:
    """The data folder, or the place where it would be made."""
    return next(path for path in (data_dir, *data_dir.parents) if os.path.exists(path))  # noqa: PTH110


def write_problem(data_dir: Path) -> str | None:
    """Why nothing can be stored, or None. It writes nothing itself, as an open page asks every few seconds."""
    folder = nearest_folder(data_dir)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        fix = "Check its owner, or use another --data-dir. An SD card that has turned read-only needs replacing."
        return f"cannot write to {folder}. {MEANWHILE} {fix}"
    if shutil.disk_usage(folder).free < FULL_BYTES:
        return f"the disk of {folder} is full. {MEANWHILE} Make room."
    return None


def folder_problems(data_dir: Path) -> list[Problem]:
    """Warnings, as turns work all the same."""
    causes = [write_problem(data_dir), *set_aside_lately(data_dir)]
    return [Problem(Part.DATA_FOLDER, cause, is_warning=True) for cause in causes if cause]


def set_aside_lately(data_dir: Path) -> list[str]:
    """A sentence about each file that was found damaged in the last week."""
    sentences = []
    for pattern in ("*", "satellite/*/*"):
        with suppress(OSError):
            sentences += [
                f"{path.stem} was damaged, and is set aside as {path}. If that happens again, replace the disk."
                for path in sorted(data_dir.glob(pattern + SET_ASIDE))
                if time.time() - path.stat().st_ctime < MENTIONED_FOR_S
            ]
    return sentences
