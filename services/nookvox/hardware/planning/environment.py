"""The environment variables that give a worker its device and its build."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from nookvox.hardware.machine import Gpu, Machine
from nookvox.hardware.planning.obstacles import gfx_override
from nookvox.hardware.planning.plan import Build

# numpy would otherwise start a thread for each of the host's cores, whatever the container's quota.
COMMON = {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}


def cpu_environment() -> dict[str, str]:
    """The variables of a worker that must see no GPU."""
    return {**COMMON, "CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}


def gpu_environment(
    gpu: Gpu, machine: Machine, build: Build, modules: Path | None, data_dir: Path, inherited: Mapping[str, str]
) -> dict[str, str]:
    """The variables of a worker that sees only this GPU, and loads the build's libraries and `modules`."""
    variables = dict(COMMON)
    library_dirs = [str(folder) for folder in build.library_dirs]
    if gpu.kind == "cuda":
        # Kernels compiled at first use are kept where a container's restart does not lose them.
        cache = inherited.get("CUDA_CACHE_PATH") or str(data_dir / "cuda-cache")
        variables |= {"CUDA_VISIBLE_DEVICES": gpu.selector, "CUDA_CACHE_PATH": cache}
    else:
        # HIP filters what ROCR lets through, and heeds CUDA's variable too.
        variables |= {"ROCR_VISIBLE_DEVICES": gpu.selector, "HIP_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "0"}
        if override := gfx_override(gpu, inherited):
            variables["HSA_OVERRIDE_GFX_VERSION"] = override
        # With the default allocator, users report crashes and silently dropped text.
        variables["CT2_CUDA_ALLOCATOR"] = inherited.get("CT2_CUDA_ALLOCATOR") or "cub_caching"
        library_dirs.append(machine.rocm_library_dir)
    if path := _joined([*library_dirs, inherited.get("LD_LIBRARY_PATH", "")]):
        variables["LD_LIBRARY_PATH"] = path
    if modules:
        variables["PYTHONPATH"] = _joined([str(modules), inherited.get("PYTHONPATH", "")])
    return variables


def _joined(folders: Iterable[str]) -> str:
    # An empty entry would mean the current folder.
    return ":".join(folder for folder in folders if folder)
