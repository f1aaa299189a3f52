"""Which Whisper model, number format and thread count suit a device."""

import re

from nookvox.hardware.machine import Gpu, Machine

# In the order in which they are looked for in a name: large-v3-turbo is a turbo, distil-large-v3 a distil-large.
PARAMETERS_M = {"turbo": 809, "distil-large": 756, "large": 1550, "medium": 769, "small": 244, "base": 74, "tiny": 39}
# A worker's whole memory in int8. Measured for these three; the others are scaled from small.
# A full window takes twice that for a moment.
CPU_MEMORY_MB = {"tiny": 230, "base": 320, "small": 620}
# From least to most accurate, with the time that each takes for a command compared with tiny.
RELATIVE_COST = {"tiny": 1.0, "base": 1.9, "small": 6.0}
# An estimate of the runtime's context and cuBLAS's workspace.
GPU_OVERHEAD_MB = 900


def cpu_model(machine: Machine) -> tuple[str, str]:
    """The first guess for `auto` on this CPU, and why: the largest model that should answer in about a second."""
    flags, cores = machine.cpu_flags, machine.cores
    if machine.architecture == "x86_64" and "avx2" in flags:
        model = "small" if cores >= 6 else "base" if cores >= 1 else "tiny"
        feature = "with AVX2"
    elif machine.architecture == "x86_64":
        model, feature = "base" if cores >= 4 else "tiny", "without AVX2"
    elif "asimddp" in flags:  # int8 dot products, which a Pi 5 has and a Pi 4 lacks
        model, feature = "base" if cores >= 4 else "tiny", "with int8 dot products"
    else:
        model, feature = "tiny", "without int8 dot products"
    # Two thirds are left for the other engines and the system.
    fitting = [name for name, need_mb in CPU_MEMORY_MB.items() if 3 * need_mb <= machine.memory_mb] or ["tiny"]
    if model not in fitting and model != "tiny":
        return fitting[-1], f"{fitting[-1]} suits {machine.memory_mb} MB of memory"
    return model, f"{model} suits {cores:g} {machine.architecture} core{'' if cores == 1 else 's'} {feature}"


def gpu_models(gpu: Gpu) -> tuple[str, ...]:
    """The models that `auto` may mean on this GPU, best first."""
    return ("small", "base") if gpu.integrated else ("large-v3-turbo", "small", "base")


def cpu_threads(machine: Machine) -> int:
    # Past four, half of the cores are likely to be hyperthreads; past eight, a command is too little work to share.
    return max(min(machine.whole_cores, 4), min(machine.whole_cores // 2, 8))


def cpu_compute_types(machine: Machine) -> tuple[str, ...]:
    # CTranslate2 has int16 only through MKL, which it uses only on Intel.
    return ("int8", "int8_float32", "float32", *(["int16"] if "Intel" in machine.cpu_name else []))


def gpu_compute_types(gpu: Gpu) -> tuple[str, ...]:
    """The compute types that CTranslate2 accepts on this GPU."""
    capability = gpu.capability or (8, 0)  # AMD's supported GPUs have them all
    types = ["float32"]
    if capability == (6, 1) or capability >= (7, 0):
        types += ["int8", "int8_float32"]
    if capability >= (7, 0):
        types += ["float16", "int8_float16"]
    if capability >= (8, 0):
        types += ["bfloat16", "int8_bfloat16"]
    return tuple(types)


def preferred_compute_types(gpu: Gpu) -> tuple[str, ...]:
    """The compute types that `auto` tries on this GPU, best first."""
    # int8 is unproven on AMD, and CTranslate2 has had to switch it off on Blackwell before.
    if gpu.capability is None or gpu.capability >= (10, 0):
        return ("float16", "float32")
    if gpu.capability >= (7, 0):
        return ("float16", "int8_float16")
    return ("int8_float32", "float32") if gpu.capability == (6, 1) else ("float32",)


def cpu_need_mb(model: str, compute_type: str) -> int:
    size = _size(model)
    int8_mb = CPU_MEMORY_MB.get(size) or CPU_MEMORY_MB["small"] * PARAMETERS_M[size] // PARAMETERS_M["small"]
    return int8_mb + PARAMETERS_M[size] * (_weight_bytes(compute_type) - 1)


def gpu_need_mb(model: str, compute_type: str) -> int:
    # A quarter on top of the weights, for activations and beams.
    return GPU_OVERHEAD_MB + PARAMETERS_M[_size(model)] * _weight_bytes(compute_type) * 5 // 4


def _size(model: str) -> str:
    """The size that a model's name gives away. Failing that the smallest, which leaves the verdict to the self-test."""
    name = model.rstrip("/").rpartition("/")[2].lower().replace("distil-whisper-", "distil-")
    return next((size for size in PARAMETERS_M if re.search(rf"(?<![a-z]){size}(?![a-z])", name)), "tiny")


def _weight_bytes(compute_type: str) -> int:
    return 1 if compute_type.startswith("int8") else 4 if compute_type == "float32" else 2
