"""Detects the machine that this process runs on."""

import os
from pathlib import Path

from nookvox.hardware.cpu_check import PYTHON_BITS, read_cpu_flags
from nookvox.hardware.detection.amd import amd_gpus, find_rocm
from nookvox.hardware.detection.cgroups import memory_limit_mb, quota_cores
from nookvox.hardware.detection.nvidia import nvidia_gpus
from nookvox.hardware.detection.system_files import MB, as_number, exists, read_fields, read_text
from nookvox.hardware.machine import Machine


def observe(root: Path = Path("/")) -> Machine:
    """This machine, without whatever cannot be read; it never raises. `root` holds proc, sys and dev."""
    cpu = read_fields(root / "proc/cpuinfo", ":")
    cores, memory_mb = _allowed_cores(root), _total_memory_mb(root)
    container = _in_container(root)
    amd = amd_gpus(root, os.environ, container)
    rocm_library_dir, rocm_missing = find_rocm(root, os.environ) if amd else ("", ())
    return Machine(
        architecture=read_text(root / "proc/sys/kernel/arch") or os.uname().machine,
        cores=min(cores, quota_cores(root) or cores),
        memory_mb=min(memory_mb, memory_limit_mb(root) or memory_mb),
        cpu_flags=read_cpu_flags(root),
        cpu_name=cpu.get("model name", ""),
        bits=PYTHON_BITS,
        # Containers often mask the device tree.
        board=read_text(root / "proc/device-tree/model") or cpu.get("Model", ""),
        container=container,
        gpus=(*nvidia_gpus(root, os.environ, container), *amd),
        rocm_library_dir=rocm_library_dir,
        rocm_missing=rocm_missing,
    )


def _allowed_cores(root: Path) -> int:
    """The number of cores in the affinity mask, which also reflects a container's cpuset."""
    allowed = _cpu_set(read_fields(root / "proc/self/status", ":").get("Cpus_allowed_list", ""))
    # A virtual machine's mask includes the CPUs that could be plugged in later.
    online = _cpu_set(read_text(root / "sys/devices/system/cpu/online"))
    if cores := len(allowed & online):
        return cores
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _cpu_set(ranges: str) -> set[int]:
    ends = ((as_number(part.split("-")[0]), as_number(part.split("-")[-1])) for part in ranges.split(","))
    return {cpu for first, last in ends if first is not None and last is not None for cpu in range(first, last + 1)}


def _total_memory_mb(root: Path) -> int:
    total_kb = as_number(read_fields(root / "proc/meminfo", ":").get("MemTotal", "").removesuffix(" kB"))
    return total_kb // 1024 if total_kb else os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MB


def _in_container(root: Path) -> bool:
    markers = (".dockerenv", "run/.containerenv", "run/systemd/container", "var/run/secrets/kubernetes.io")
    return any(exists(root / marker) for marker in markers) or "KUBERNETES_SERVICE_HOST" in os.environ
