"""Installs wheels into a folder. pip does the fetching, so the user's mirror, proxy and certificates apply."""

import hashlib
import http.client
import importlib.util
import mmap
import os
import shutil
import subprocess
import sys
import urllib.request
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from nookvox.core.children import run_child
from nookvox.core.errors import NookvoxError

STALL_LIMIT_S = 60
FROM_HINT = "Pass `--from` rocm-python-wheels-Linux.zip of a CTranslate2 release, or one wheel out of it."


class BuildError(NookvoxError):
    code = "build-failed"


def install_pinned(requirements: Mapping[str, tuple[str, ...]], target: Path, scratch: Path) -> None:
    lines = (" ".join([pin, *(f"--hash=sha256:{digest}" for digest in hashes)]) for pin, hashes in requirements.items())
    listing = scratch / "requirements.txt"
    listing.write_text("\n".join(lines))
    fix = "Check the network and pip's settings, and try again."
    _pip(["--require-hashes", "--requirement", str(listing)], target, scratch, fix)


def install_rocm_wheel(source: Path, target: Path, scratch: Path) -> None:
    """Install CTranslate2 for ROCm from a wheel, or from the release's archive of wheels."""
    wheel = source if source.suffix == ".whl" else _extract_wheel(source, scratch)
    if not wheel.name.startswith("ctranslate2-"):
        raise BuildError(f"{source} is not a wheel of ctranslate2. {FROM_HINT}")
    _pip(["--no-index", str(wheel.absolute())], target, scratch, FROM_HINT)
    # The ordinary wheel has the very same file name.
    if not any(_mentions(library, b"libamdhip64") for library in shared_libraries(target)):
        raise BuildError(f"{source} holds a CTranslate2 that was not built for ROCm. {FROM_HINT}")


def shared_libraries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if ".so" in path.suffixes and path.is_file())


def download(url: str, sha256: str, target: Path) -> None:
    fix = "Try again, or fetch it another way and pass it with `--from`."
    with target.open("w+b") as file:
        try:
            with urllib.request.urlopen(url, timeout=STALL_LIMIT_S) as response:
                shutil.copyfileobj(response, file)
        except (OSError, http.client.HTTPException) as error:
            raise BuildError(f"cannot download {url} ({getattr(error, 'reason', error)}). {fix}") from None
        file.seek(0)
        if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
            raise BuildError(f"{url} arrived incomplete or altered: its checksum is wrong. {fix}")


def _extract_wheel(source: Path, scratch: Path) -> Path:
    version = f"{sys.version_info.major}{sys.version_info.minor}"
    tags = f"-cp{version}-cp{version}{sys.abiflags}-"
    try:
        with zipfile.ZipFile(source) as archive:
            members = {PurePosixPath(member).name: member for member in archive.namelist()}
            wheels = sorted(name for name in members if name.startswith("ctranslate2-") and name.endswith(".whl"))
            name = next((name for name in wheels if tags in name and "linux" in name), None)
            if name is None:
                held = f"only {', '.join(wheels)}" if wheels else "nor for any other"
                python = f"{sys.version_info.major}.{sys.version_info.minor}"
                raise BuildError(f"{source} has no Linux wheel of ctranslate2 for Python {python}, {held}. {FROM_HINT}")
            with archive.open(members[name]) as packed, (scratch / name).open("wb") as wheel:
                shutil.copyfileobj(packed, wheel)
            return scratch / name
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise BuildError(f"{source} is not a zip file, or is cut short. {FROM_HINT}") from None


def _mentions(library: Path, text: bytes) -> bool:
    if not library.stat().st_size:
        return False
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0


def _pip(arguments: list[str], target: Path, scratch: Path, fix: str) -> None:
    if importlib.util.find_spec("pip") is None:
        raise BuildError(f"pip is missing from this installation. Add it with `{sys.executable} -m ensurepip`.")
    command = [sys.executable, "-P", "-m", "pip", "install", "--target", str(target), "--no-user", "--no-deps"]
    command += ["--only-binary=:all:", "--no-cache-dir", "--no-compile", "--no-input", "--disable-pip-version-check"]
    status, output = run_child(
        [*command, *arguments],
        # /tmp is often in memory, and too small for cuBLAS.
        env={**os.environ, "TMPDIR": str(scratch), "PIP_REQUIRE_VIRTUALENV": "0"},
        stdout=2 if os.isatty(2) else subprocess.DEVNULL,  # its progress bar
    )
    if status:
        lines = output.strip().splitlines() or [f"it ended with status {status}"]
        errors = (line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: "))
        cause = next(errors, lines[-1])
        if "DO NOT MATCH THE HASHES" in cause:
            cause = "a download is incomplete or altered: its checksum is wrong"
        raise BuildError(f"pip failed ({cause.rstrip('.')}). {fix}")
