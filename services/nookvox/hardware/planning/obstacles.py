"""The reasons why a GPU cannot be used, each with its fix."""

from collections.abc import Mapping

from nookvox.hardware.machine import Gpu, GpuKind, Machine
from nookvox.hardware.planning.plan import RuledOut

MIN_CAPABILITY = (5, 3)  # the oldest kernels in CTranslate2's wheel
MIN_DRIVER = 525  # the first to run CUDA 12
# CTranslate2's wheel has no kernels for the H100's generation, so the driver compiles them from PTX, which it must be
# new enough to read. Later generations need that driver in any case.
NEW_CAPABILITY, NEW_DRIVER = (9, 0), 570
ROCM_TARGETS = ("gfx1030", "gfx1100", "gfx1101", "gfx1102", "gfx1150", "gfx1151", "gfx1200", "gfx1201")
# Smaller GPUs, such as the two compute units inside a desktop Ryzen, are unlikely to beat the CPU.
MIN_COMPUTE_UNITS = 6

ONNXRUNTIME_FLAG = "--piper"  # of `nookvox builds install`; the name is public

VENDORS = {"cuda": "NVIDIA", "rocm": "AMD"}
PASSTHROUGH_FIXES = {
    "cuda": "Install the NVIDIA Container Toolkit on the host, and start the container with `--gpus all`",
    "rocm": "Start the container with `--device /dev/kfd --device /dev/dri`",
}


def gfx_override(gpu: Gpu, inherited: Mapping[str, str]) -> str | None:
    """The version under which a GPU can run the kernels of a close relative. AMD does not support this."""
    if chosen := inherited.get("HSA_OVERRIDE_GFX_VERSION"):
        return chosen
    if gpu.gfx.startswith("gfx103") and gpu.gfx not in ROCM_TARGETS:
        return "10.3.0"
    return "11.0.0" if gpu.gfx == "gfx1103" else None


def hardware_obstacle(gpu: Gpu, machine: Machine, inherited: Mapping[str, str], pinned: bool) -> RuledOut | None:
    """The first fault of a GPU that no build would remove.

    Faults that cannot be fixed are checked first, so that nobody fixes another in vain.
    """

    def because(code: str, cause: str, fix: str) -> RuledOut:
        return RuledOut(str(gpu), code, cause, fix)

    if machine.architecture != "x86_64":
        cause = f"CTranslate2 has no GPU build for {machine.architecture}"
        return because("architecture", cause, "Use the CPU, or run this service on an x86_64 host")
    if gpu.capability and gpu.capability < MIN_CAPABILITY:
        cause = "its compute capability is {}.{}, and CTranslate2 needs {}.{}".format(*gpu.capability, *MIN_CAPABILITY)
        return because("gpu-too-old", cause, "Use the CPU, or a GTX 10 series card or newer")
    if gpu.gfx and gpu.gfx not in ROCM_TARGETS and not gfx_override(gpu, inherited):
        cause = f"CTranslate2's ROCm build has no kernels for {gpu.gfx}"
        return because("unsupported-gfx", cause, "Use the CPU, or a Radeon RX 6000 series card or newer")
    if gpu.compute_units and gpu.compute_units < MIN_COMPUTE_UNITS and not pinned:
        cause = f"with {gpu.compute_units} compute units it is unlikely to beat the CPU"
        return because("gpu-too-small", cause, f"To use it anyway, pass `--device {gpu.device}`")
    if gpu.fault:
        return because(gpu.fault, *_fault(gpu, machine))
    if _driver_is_before(gpu, MIN_DRIVER):
        return because("driver-too-old", f"driver {gpu.driver} is too old for CUDA 12", _driver_fix(gpu))
    if gpu.kind == "rocm" and machine.rocm_missing:
        return because(
            "rocm-missing",
            f"the system lacks ROCm 7's {', '.join(machine.rocm_missing)}",
            "Install ROCm 7.2 with HIP, hipBLAS and hipRAND; if it is not in /opt/rocm, set ROCM_PATH",
        )
    return None


def kernel_obstacle(gpu: Gpu) -> RuledOut | None:
    """The reason for a GPU whose driver runs CUDA 12, but not CTranslate2's kernels for it."""
    if not _driver_is_before(gpu, _needed_driver(gpu)):
        return None
    cause = f"driver {gpu.driver} is too old for CTranslate2's kernels for this GPU"
    return RuledOut(str(gpu), "driver-too-old", cause, _driver_fix(gpu))


def memory_obstacle(gpu: Gpu, what: str, need_mb: int) -> RuledOut:
    cause = f"memory is short: {what} needs about {need_mb} MB, and {gpu.free_mb} of {gpu.memory_mb} MB are free"
    stop = "Stop other programs on that GPU, or choose" if need_mb <= (gpu.memory_mb or 0) else "Choose"
    return RuledOut(str(gpu), "memory-short", cause, f"{stop} a smaller model or another device")


def absent(device: str, machine: Machine) -> RuledOut:
    """The reason for a GPU that the user has named and the machine lacks."""
    vendor = VENDORS[device.partition(":")[0]]
    if others := ", ".join(str(gpu) for gpu in machine.gpus):
        return RuledOut(device, "absent", f"there is no such GPU, only {others}", "Name one of those, or use auto")
    fix = PASSTHROUGH_FIXES[device.partition(":")[0]] + ", or use" if machine.container else "Use"
    return RuledOut(device, "absent", f"no {vendor} GPU was found", f"{fix} `--device auto`")


def build_without_gpu(name: str, machine: Machine) -> RuledOut:
    fix = PASSTHROUGH_FIXES[name] if machine.container else "Check that `lspci` lists it"
    return RuledOut(name, "absent", f"the {name} build is installed, but no {VENDORS[name]} GPU was found", fix)


def install_command(name: GpuKind, onnxruntime: bool) -> str:
    return f"Run `nookvox builds install {name}{f' {ONNXRUNTIME_FLAG}' if onnxruntime else ''}`"


def _needed_driver(gpu: Gpu) -> int:
    return NEW_DRIVER if gpu.capability and gpu.capability >= NEW_CAPABILITY else MIN_DRIVER


def _driver_is_before(gpu: Gpu, version: int) -> bool:
    major = gpu.driver.partition(".")[0]
    return major.isdecimal() and int(major) < version


def _driver_fix(gpu: Gpu) -> str:
    if gpu.kind == "rocm":
        return "Use a kernel with the amdgpu driver and its firmware on the host, and restart"
    return f"Install NVIDIA's driver, version {_needed_driver(gpu)} or later, on the host and restart"


def _fault(gpu: Gpu, machine: Machine) -> tuple[str, str]:
    detail = gpu.fault_detail
    match gpu.fault:
        case "no-driver":
            return f"{VENDORS[gpu.kind]}'s driver is missing or not loaded", _driver_fix(gpu)
        case "driver-mismatch":
            return "the loaded driver and its libraries differ in version, as after an update", "Restart the host"
        case "no-passthrough":
            return "the container has no access to it", PASSTHROUGH_FIXES[gpu.kind]
        case "no-permission" if machine.container:
            fix = "Start the container with `--group-add` and the number of the group that owns that file"
            return f"this user may not open {detail}", fix
        case "no-permission":
            return f"this user may not open {detail}", "Add the user to the groups render and video, and log in again"
        case "hidden":
            return f"{detail} hides it", f"To use it, change or unset {detail}"
        case _:
            return f"the driver does not answer ({detail})", "Look for the cause in `dmesg`, and restart the host"
