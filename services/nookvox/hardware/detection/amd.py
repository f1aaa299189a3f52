"""Detects AMD's GPUs through the kernel's KFD topology, and finds the system's ROCm."""

import errno
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from nookvox.hardware.detection.system_files import (
    MB,
    as_number,
    children,
    display_cards,
    exists,
    read_fields,
    read_number,
    read_text,
)
from nookvox.hardware.detection.visibility import apply_visibility
from nookvox.hardware.machine import INTEGRATED_GFX, Gpu, GpuFault

PCI_VENDOR = "0x1002"
# What CTranslate2's ROCm wheel links to, under the names that they have in ROCm 7.
ROCM_LIBRARIES = ("libamdhip64.so.7", "libhipblas.so.3", "libhiprand.so.1")


def amd_gpus(root: Path, variables: Mapping[str, str], container: bool) -> list[Gpu]:
    """AMD's GPUs, numbered as ROCm numbers them. Those that cannot be opened follow, each with its fault."""
    nodes = sorted(children(root / "sys/class/kfd/kfd/topology/nodes"), key=lambda node: as_number(node.name) or 0)
    found = [gpu for node in nodes if (gpu := _describe(root, node, container))]
    if not found:
        # The kernel withholds a node's properties from a container that was not given the device.
        fault: GpuFault = "no-passthrough" if container and exists(root / "sys/class/kfd") else "no-driver"
        cards = display_cards(root, PCI_VENDOR)
        return [Gpu("rocm", index, f"AMD GPU at {card.name}", fault=fault) for index, card in enumerate(cards)]
    # ROCm numbers only the GPUs that it can open.
    found.sort(key=lambda gpu: gpu.fault is not None)
    gpus = [replace(gpu, index=index, selector=gpu.selector or str(index)) for index, gpu in enumerate(found)]
    gpus = apply_visibility(gpus, "ROCR_VISIBLE_DEVICES", variables)
    hip_variable = "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in variables else "CUDA_VISIBLE_DEVICES"
    return apply_visibility(gpus, hip_variable, variables)


def find_rocm(root: Path, variables: Mapping[str, str]) -> tuple[str, tuple[str, ...]]:
    """ROCm's library folder if it has one of its own, and the needed libraries that are missing."""
    homes = [variables.get("ROCM_PATH", ""), "/opt/rocm"]
    homes += [f"/opt/{path.name}" for path in reversed(children(root / "opt")) if path.name.startswith("rocm-")]

    def holds(folder: str, library: str) -> bool:
        return bool(folder) and exists(root / folder.lstrip("/") / library)

    own = next((f"{home}/lib" for home in homes if home and holds(f"{home}/lib", ROCM_LIBRARIES[0])), "")
    searched = [own, *variables.get("LD_LIBRARY_PATH", "").split(":")]
    searched += ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib"]
    return own, tuple(name for name in ROCM_LIBRARIES if not any(holds(folder, name) for folder in searched))


def gfx_name(version: int) -> str:
    """The name of a gfx target from KFD's number: 110501 is gfx1151, and 90012 is gfx90c."""
    return f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"


def _describe(root: Path, node: Path, container: bool) -> Gpu | None:
    properties = {key: as_number(value) or 0 for key, value in read_fields(node / "properties", " ").items()}
    if not (version := properties.get("gfx_target_version")):
        return None  # a CPU
    gfx, render = gfx_name(version), f"renderD{properties.get('drm_render_minor', 0)}"
    card = root / "sys/class/drm" / render / "device"
    pools = ("vram", "gtt") if gfx in INTEGRATED_GFX else ("vram",)
    total, used = (
        sum(read_number(card / f"mem_info_{pool}_{figure}") or 0 for pool in pools) for figure in ("total", "used")
    )
    fault, detail = _access(root, ("/dev/kfd", f"/dev/dri/{render}"), container)
    return Gpu(
        kind="rocm",
        index=0,
        name=read_text(card / "product_name") or f"AMD {gfx}",
        selector=f"GPU-{unique_id:016x}" if (unique_id := properties.get("unique_id")) else "",
        memory_mb=total // MB if total else None,
        free_mb=(total - used) // MB if total else None,
        gfx=gfx,
        compute_units=properties.get("simd_count", 0) // (properties.get("simd_per_cu") or 2) or None,
        fault=fault,
        fault_detail=detail,
    )


def _access(root: Path, devices: tuple[str, ...], container: bool) -> tuple[GpuFault | None, str]:
    """The fault that keeps this process from opening the device files, if any, and its detail."""
    for device in devices:
        try:
            # Really opened, because a container's device rules do not show in the file's mode.
            os.close(os.open(root / device.lstrip("/"), os.O_RDWR))
        except OSError as error:
            if container and error.errno in (errno.ENOENT, errno.EPERM):
                return "no-passthrough", device
            if error.errno in (errno.EACCES, errno.EPERM):
                return "no-permission", device
            return "no-driver" if error.errno == errno.ENOENT else "no-answer", f"{device}: {error.strerror}"
    return None, ""
