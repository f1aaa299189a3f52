"""Installs and removes builds. A build appears whole or not at all, and a failure leaves the earlier one in place."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path

from filelock import FileLock, Timeout

from nookvox.hardware.builds import recipes
from nookvox.hardware.builds.installed import (
    ASR_MODULES,
    BUILD_NAMES,
    MANIFEST,
    PYTHON_ABI,
    Manifest,
    builds_dir,
    installed_build,
    previous_folder,
)
from nookvox.hardware.builds.wheels import (
    FROM_HINT,
    BuildError,
    download,
    install_pinned,
    install_rocm_wheel,
    shared_libraries,
)
from nookvox.hardware.detection.system_files import MB
from nookvox.hardware.machine import GpuKind
from nookvox.hardware.planning.plan import Build

logger = logging.getLogger(__name__)


def build_name(text: str) -> GpuKind:
    for name in BUILD_NAMES:
        if name == text.strip().lower():
            return name
    raise BuildError(f'there is no build "{text}". Choose {" or ".join(BUILD_NAMES)}; the CPU needs none.')


def install(
    data_dir: Path, name: GpuKind, *, source: Path | None = None, onnxruntime: bool = False, keep_working: bool = False
) -> Build:
    """Install or replace a build, from `source` if that names a ROCm release or wheel.

    With `keep_working`, a working build that another process installed meanwhile is left alone.
    """
    _check_request(data_dir, name, source)
    with _exclusive(data_dir, name) as scratch:
        build = installed_build(data_dir, name)
        if keep_working and build and not build.any_problem:
            return build
        draft = scratch / "build"
        _fill(draft, scratch, name, source, onnxruntime)
        folder = builds_dir(data_dir) / name
        if folder.exists():
            folder.rename(previous_folder(data_dir, name))
        draft.rename(folder)
        build = installed_build(data_dir, name)
    assert build is not None
    return build


def remove(data_dir: Path, name: GpuKind) -> None:
    if installed_build(data_dir, name) is None:
        raise BuildError(f"the {name} build is not installed in {data_dir}. See `nookvox builds list`.")
    with _exclusive(data_dir, name) as scratch:
        # Moved first, so that an interrupted removal leaves no half of it in use.
        (builds_dir(data_dir) / name).rename(scratch / "removed")


def _check_request(data_dir: Path, name: GpuKind, source: Path | None) -> None:
    if source and name != "rocm":
        raise BuildError("`--from` is for the rocm build. To install cuda offline, point PIP_FIND_LINKS at its wheels.")
    if source and not os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises in a forbidden folder)
        raise BuildError(f"{source} is not a file. {FROM_HINT}")
    if (architecture := os.uname().machine) != recipes.BUILD_ARCHITECTURE:
        raise BuildError(f"CTranslate2 has no GPU build for {architecture}. The CPU needs no build.")
    if set(str(data_dir)) & set(":;"):
        raise BuildError(f'{data_dir}: libraries cannot be loaded from a path with ":" or ";". Use another --data-dir.')


@contextmanager
def _exclusive(data_dir: Path, name: GpuKind) -> Iterator[Path]:
    """Hold the build's lock, and lend a scratch folder from which a rename into place is atomic."""
    parent = builds_dir(data_dir)
    try:
        parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(parent / f".{name}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logger.info("Waiting for another process that is changing the %s build", name)
            lock.acquire()
        try:
            _tidy(data_dir, name)
            yield Path(tempfile.mkdtemp(dir=parent, prefix=f".{name}-new-"))
        finally:
            try:
                _tidy(data_dir, name)
            finally:
                lock.release()
    except OSError as error:
        raise BuildError(
            f"cannot change the {name} build: {error.filename or parent}: {error.strerror}. "
            "Check its permissions and the free space, or use another --data-dir."
        ) from None


def _tidy(data_dir: Path, name: GpuKind) -> None:
    """Clear up after an installation, also after one that was killed."""
    folder, previous = builds_dir(data_dir) / name, previous_folder(data_dir, name)
    if previous.exists() and not folder.exists():
        previous.rename(folder)
    for leftover in builds_dir(data_dir).glob(f".{name}-*"):
        shutil.rmtree(leftover, ignore_errors=True)


def _fill(draft: Path, scratch: Path, name: GpuKind, source: Path | None, onnxruntime: bool) -> None:
    """Put the recipe's packages and a manifest into the folder `draft`."""
    recipe = recipes.recipe_for(name, onnxruntime)
    if (free_mb := shutil.disk_usage(scratch).free // MB) < recipe.peak_disk_mb:
        raise BuildError(
            f"installing the {name} build takes {recipe.peak_disk_mb} MB in {scratch.parent}, and {free_mb} MB are "
            "free. Make room, or use another --data-dir."
        )
    if name == "rocm":
        if source is None:
            source = scratch / "rocm-python-wheels-Linux.zip"
            download(recipes.ROCM_RELEASE_URL, recipes.ROCM_RELEASE_SHA256, source)
        install_rocm_wheel(source, draft / ASR_MODULES, scratch)
    for part in recipe.parts:
        install_pinned(part.requirements, draft / part.folder, scratch)
    for path in recipe.provides:
        if not (draft / path).exists():
            raise BuildError(f"the {name} build came without {path}. Check pip's settings, and try again.")
    for file in draft.rglob("*"):
        if file.is_file():
            with file.open("rb") as content:
                os.fsync(content.fileno())  # or a power cut could leave the rename done and the files empty
    found = distributions(path=[str(part) for part in draft.iterdir()])
    Manifest(
        python_abi=PYTHON_ABI,
        packages=sorted(f"{package.name} {package.version}" for package in found),
        binaries={str(path.relative_to(draft)): path.stat().st_size for path in shared_libraries(draft)},
    ).save(draft / MANIFEST)
