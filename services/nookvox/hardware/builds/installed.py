"""Finds the installed builds, and checks whether they can still be used."""

import sys
import sysconfig
from pathlib import Path
from typing import get_args

from nookvox.core.stored import DamagedFileError, NewerFormatError, Stored
from nookvox.hardware.detection.system_files import MB, exists
from nookvox.hardware.machine import GpuKind
from nookvox.hardware.planning.plan import Build

BUILD_NAMES: tuple[GpuKind, ...] = get_args(GpuKind)
MANIFEST = "build.json"
# A build's parts. CTranslate2 is in asr/ and onnxruntime in tts/, so that a worker sees only the one that it uses.
LIBRARIES, ASR_MODULES, TTS_MODULES = "libraries", "asr", "tts"
PYTHON_ABI = str(sysconfig.get_config_var("SOABI"))
# An image keeps its build here, since a volume hides whatever the image has in the data folder.
BUNDLED = Path(sys.prefix) / "share/nookvox"


class Manifest(Stored):
    """The format of a build's build.json."""

    python_abi: str  # binds the modules; the libraries serve any Python
    packages: list[str]
    binaries: dict[str, int]  # each shared library's path within the build, and its size in bytes


def builds_dir(data_dir: Path) -> Path:
    return data_dir / "builds"


def previous_folder(data_dir: Path, name: str) -> Path:
    """The folder in which a build lies between the two renames that replace it."""
    return builds_dir(data_dir) / f".{name}-previous"


def installed_builds(data_dir: Path) -> tuple[Build, ...]:
    """The builds in the data folder, and for a kind that is not there, the one bundled with an image."""
    found = (installed_build(data_dir, name) or installed_build(BUNDLED, name) for name in BUILD_NAMES)
    return tuple(filter(None, found))


def installed_build(data_dir: Path, name: GpuKind) -> Build | None:
    """One build in this folder, with its problems if it is damaged. None if it is not installed."""
    folder = next(filter(exists, (builds_dir(data_dir) / name, previous_folder(data_dir, name))), None)
    if folder is None:
        return None
    try:
        manifest = Manifest.load(folder / MANIFEST)
    except NewerFormatError:
        return Build(name, folder, problem="was installed by a newer nookvox")
    except (DamagedFileError, OSError):
        manifest = None
    if manifest is None:
        return Build(name, folder, problem=f"has no readable {MANIFEST}")

    parts = {path.partition("/")[0] for path in manifest.binaries}
    problems = {part: _problem(folder, manifest, part) for part in (LIBRARIES, ASR_MODULES, TTS_MODULES)}
    libraries = [folder / path for path in manifest.binaries if path.startswith(f"{LIBRARIES}/")]
    return Build(
        name=name,
        folder=folder,
        packages=tuple(manifest.packages),
        library_dirs=tuple(sorted({path.parent for path in libraries})),
        asr_modules=folder / ASR_MODULES if ASR_MODULES in parts else None,
        tts_modules=folder / TTS_MODULES if TTS_MODULES in parts else None,
        size_mb=sum(manifest.binaries.values()) // MB,
        problem=problems[LIBRARIES] or problems[ASR_MODULES],
        onnxruntime_problem=problems[TTS_MODULES],
    )


def _problem(folder: Path, manifest: Manifest, part: str) -> str:
    for path, size_bytes in manifest.binaries.items():
        if not path.startswith(f"{part}/"):
            continue
        if part != LIBRARIES and manifest.python_abi != PYTHON_ABI:
            return f"was installed for another Python ({manifest.python_abi})"
        try:
            if (folder / path).stat().st_size != size_bytes:
                return f"has a damaged {Path(path).name}"
        except OSError:
            return f"has lost {Path(path).name}"
    return ""
