"""Detects NVIDIA's GPUs through NVML, which unlike CUDA takes no memory on them and cannot abort the process."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pynvml

from nookvox.hardware.detection.system_files import MB, display_cards, exists
from nookvox.hardware.detection.visibility import apply_visibility
from nookvox.hardware.machine import Gpu, GpuFault

PCI_VENDOR = "0x10de"


def nvidia_gpus(root: Path, variables: Mapping[str, str], container: bool) -> list[Gpu]:
    """NVIDIA's GPUs, each with its fault if it cannot be opened."""
    try:
        gpus = _ask_nvml(variables.get("CUDA_VISIBLE_DEVICES", ""))
    except pynvml.NVMLError as error:
        return _unreachable(root, container, error)
    if not gpus:
        return _unreachable(root, container, pynvml.NVMLError(pynvml.NVML_ERROR_GPU_NOT_FOUND))
    # CUDA numbers GPUs fastest first and NVML by PCI address, as nvidia-smi shows them. Numbers here are always NVML's,
    # and workers are given the UUID, so that the two cannot disagree.
    return apply_visibility(gpus, "CUDA_VISIBLE_DEVICES", variables)


def _ask_nvml(visible: str) -> list[Gpu]:
    pynvml.nvmlInit()
    try:
        driver = pynvml.nvmlSystemGetDriverVersion()
        gpus = [_whole_gpu(index, driver) for index in range(pynvml.nvmlDeviceGetCount())]
        for name in visible.split(","):
            if name.startswith("MIG-"):  # a slice of a GPU, which NVML does not list
                with suppress(pynvml.NVMLError):
                    handle = pynvml.nvmlDeviceGetHandleByUUID(name)
                    parent = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(handle)
                    gpus.append(replace(_describe(parent, len(gpus), driver), selector=name, **_memory(handle)))
        return gpus
    finally:
        with suppress(pynvml.NVMLError):
            pynvml.nvmlShutdown()


def _whole_gpu(index: int, driver: str) -> Gpu:
    try:
        return _describe(pynvml.nvmlDeviceGetHandleByIndex(index), index, driver)
    except pynvml.NVMLError as error:  # one broken card must not hide the others
        if error.value == pynvml.NVML_ERROR_NO_PERMISSION:
            return Gpu("cuda", index, "NVIDIA GPU", fault="no-permission", fault_detail=f"/dev/nvidia{index}")
        return Gpu("cuda", index, "NVIDIA GPU", fault="no-answer", fault_detail=str(error))


def _describe(handle: object, index: int, driver: str) -> Gpu:
    major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(handle)
    uuid, name = pynvml.nvmlDeviceGetUUID(handle), "NVIDIA GPU"
    with suppress(pynvml.NVMLError, UnicodeDecodeError):  # a garbled name is no reason to lose the GPU
        name = pynvml.nvmlDeviceGetName(handle)
    return Gpu("cuda", index, name, uuid, capability=(major, minor), driver=driver, **_memory(handle))


def _memory(handle: object) -> dict[str, Any]:
    try:
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
    except pynvml.NVMLError:  # GPUs that share the system's memory do not report any
        return {}
    return {"memory_mb": memory.total // MB, "free_mb": memory.free // MB}


def _unreachable(root: Path, container: bool, error: Any) -> list[Gpu]:
    """The cards on the PCI bus, each with the fault that explains why NVML did not list it."""
    driver_loaded = exists(root / "sys/module/nvidia") or exists(root / "proc/driver/nvidia/version")
    fault: GpuFault
    detail = str(error)
    if error.value == pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH:
        fault = "driver-mismatch"
    elif error.value == pynvml.NVML_ERROR_NO_PERMISSION:
        fault, detail = "no-permission", "/dev/nvidiactl"
    elif driver_loaded and container:
        fault = "no-passthrough"
    elif not driver_loaded or error.value == pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
        fault = "no-driver"
    else:
        fault = "no-answer"
    return [
        Gpu("cuda", index, f"NVIDIA GPU at {card.name}", fault=fault, fault_detail=detail)
        for index, card in enumerate(display_cards(root, PCI_VENDOR))
    ]
