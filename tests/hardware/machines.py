"""Machines described from their makers' data sheets. None of these was observed."""

import json
from dataclasses import asdict, replace

from nookvox.hardware.builds.installed import LIBRARIES, MANIFEST, PYTHON_ABI, Manifest, builds_dir
from nookvox.hardware.machine import MACHINE_VARIABLE, Gpu, Machine

X86_V1 = ("cx16", "lahf_lm", "pni", "sse", "sse2")
X86_V2 = (*X86_V1, "popcnt", "sse4_1", "sse4_2", "ssse3")
X86_V3 = (*X86_V2, "avx", "avx2", "fma")
ARM_V8 = ("asimd", "crc32", "fp")


def nvidia(name, memory_mb, capability, index=0, **changes):
    uuid = f"GPU-{index:08x}-5a1e-4c3b-9d2f-0123456789ab"
    return replace(Gpu("cuda", index, name, uuid, memory_mb, memory_mb - 200, capability, "580.95.05"), **changes)


def amd(name, memory_mb, gfx, compute_units, index=0, **changes):
    gpu = Gpu("rocm", index, name, str(index), memory_mb, memory_mb - 200, gfx=gfx, compute_units=compute_units)
    return replace(gpu, **changes)


def desktop(*gpus, **changes):
    rocm = "/opt/rocm/lib" if any(gpu.kind == "rocm" for gpu in gpus) else ""
    return replace(Machine("x86_64", 12, 32000, X86_V3, "AMD Ryzen 5", gpus=gpus, rocm_library_dir=rocm), **changes)


PI_ZERO_2 = Machine("aarch64", 4, 416, ARM_V8, board="Raspberry Pi Zero 2 W Rev 1.0")
PI_4 = Machine("aarch64", 4, 3792, ARM_V8, board="Raspberry Pi 4 Model B Rev 1.5")
PI_4_32_BIT = replace(PI_4, bits=32)
PI_5 = Machine("aarch64", 4, 8059, (*ARM_V8, "asimddp", "asimdhp"), board="Raspberry Pi 5 Model B Rev 1.0")
N100 = Machine("x86_64", 4, 15700, (*X86_V3, "avx_vnni"), "Intel(R) N100")
TWO_CORES = Machine("x86_64", 2, 8000, X86_V3, "AMD EPYC")
SMALL_CONTAINER = Machine("x86_64", 1, 1024, (*X86_V3, "avx512f"), "AMD EPYC 9654 96-Core Processor", container=True)
VM_WITHOUT_SSE4 = Machine("x86_64", 2, 4000, (*X86_V1, "hypervisor"), "Common KVM processor")
VM_WITHOUT_AVX = Machine("x86_64", 2, 4000, (*X86_V2, "hypervisor"), "QEMU Virtual CPU version 2.5+")

GTX_1060 = desktop(nvidia("NVIDIA GeForce GTX 1060 6GB", 6144, (6, 1)))
RTX_3060 = desktop(nvidia("NVIDIA GeForce RTX 3060", 12288, (8, 6)))
RTX_5070 = desktop(nvidia("NVIDIA GeForce RTX 5070", 12227, (12, 0)))
FOUR_V100 = desktop(
    *(
        nvidia("Tesla V100-SXM2-16GB", 16384, (7, 0), index, free_mb=free_mb)
        for index, free_mb in enumerate((310, 16100, 16140, 16140))
    )
)
OLD_DRIVER = desktop(replace(RTX_3060.gpus[0], driver="470.256.02"))
H100_ON_535 = desktop(nvidia("NVIDIA H100 80GB HBM3", 81559, (9, 0), driver="535.216.03"))
FULL_GPU = desktop(replace(RTX_3060.gpus[0], free_mb=400))
NO_DRIVER = desktop(Gpu("cuda", 0, "NVIDIA GPU at 0000:01:00.0", fault="no-driver"))
CLOSED_NVIDIA_CONTAINER = desktop(replace(NO_DRIVER.gpus[0], fault="no-passthrough"), container=True)

RX_6600 = desktop(amd("Radeon RX 6600", 8176, "gfx1032", 28))
RX_9060_XT = desktop(amd("Radeon RX 9060 XT", 16304, "gfx1200", 32))
RYZEN_5600G = desktop(amd("AMD gfx90c", 16000, "gfx90c", 7))
RYZEN_7600 = desktop(amd("AMD gfx1036", 16000, "gfx1036", 2))
RYZEN_780M = desktop(amd("AMD gfx1103", 16000, "gfx1103", 12))
CLOSED_AMD_CONTAINER = desktop(replace(RX_6600.gpus[0], fault="no-passthrough"), container=True)


def described(machine, folder):
    """The variables under which a real process plans for `machine`."""
    path = folder / "machine.json"
    path.write_text(json.dumps({"version": 1, "machine": asdict(machine)}))
    return {MACHINE_VARIABLE: str(path)}


def pretend_cuda_build(data_dir):
    """A build that the probe accepts and no worker can compute with."""
    folder, library = builds_dir(data_dir) / "cuda", f"{LIBRARIES}/nvidia/cublas/lib/libcublas.so.12"
    (folder / library).parent.mkdir(parents=True)
    (folder / library).write_bytes(b"not cuBLAS")
    Manifest(python_abi=PYTHON_ABI, packages=[], binaries={library: 10}).save(folder / MANIFEST)
    return folder
