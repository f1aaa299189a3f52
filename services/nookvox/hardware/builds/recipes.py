"""The pinned packages that each build consists of. Change a version and its checksums together."""

from collections.abc import Mapping
from dataclasses import dataclass

from nookvox.hardware.builds.installed import ASR_MODULES, LIBRARIES, TTS_MODULES
from nookvox.hardware.machine import GpuKind

BUILD_ARCHITECTURE = "x86_64"

# CTranslate2 publishes its ROCm wheels only here, one for each Python, in one archive.
ROCM_RELEASE_URL = "https://github.com/OpenNMT/CTranslate2/releases/download/v4.9.1/rocm-python-wheels-Linux.zip"
ROCM_RELEASE_SHA256 = "283c6800475961a13120f8ad2761a00ebe645aac3c155a6794f6d784b1111593"


@dataclass(frozen=True)
class Part:
    """The packages that go into one folder of a build."""

    folder: str
    requirements: Mapping[str, tuple[str, ...]]  # each pin, and the SHA-256 of its wheel for every supported Python


@dataclass(frozen=True)
class Recipe:
    """What to install for one build, and how to check the result."""

    parts: tuple[Part, ...]
    provides: tuple[str, ...]  # files that must be there once it is installed
    peak_disk_mb: int  # the downloads and their unpacked contents together


CUBLAS = {"nvidia-cublas-cu12==12.9.3.13": ("d7d51055f161b317c7105ddaae90e71eda059026074ffef93cf7cde2886bfe72",)}
CUDA_FOR_ONNXRUNTIME = {
    "nvidia-cuda-nvrtc-cu12==12.9.86": ("210cf05005a447e29214e9ce50851e83fc5f4358df8b453155d5e1918094dcb4",),
    "nvidia-cuda-runtime-cu12==12.9.79": ("25bba2dfb01d48a9b59ca474a1ac43c6ebf7011f1b0b8cc44f54eb6ac48a96c3",),
    # 9.11 drops Pascal and Volta.
    "nvidia-cudnn-cu12==9.10.2.21": ("949452be657fa16687d0930933f032835951ef0892b37d2d53824d1a84dc97a8",),
    "nvidia-cufft-cu12==11.4.1.4": ("c67884f2a7d276b4b80eb56a79322a95df592ae5e765cf1243693365ccab4e28",),
    "nvidia-curand-cu12==10.3.10.19": ("49b274db4780d421bd2ccd362e1415c13887c53c214f0d4b761752b8f9f6aa1e",),
    "nvidia-nvjitlink-cu12==12.9.86": ("e3f1171dbdc83c5932a45f0f4c99180a70de9bd2718c1ab77d14104f6d7147f9",),
}
ONNXRUNTIME_CUDA = {
    # The last release for CUDA 12, so it shares CTranslate2's cuBLAS.
    "onnxruntime-gpu==1.26.0": (
        "4fa231294c2643911d2a7d16469c4808b0bdcdc4b5f4063d3a53744ce25b683a",
        "3c01119ed4d9449d60367fa8ccffcd02bd3fe736754284e4b198d131f54edad6",
        "cfda2fad535595bfc3e570eb588092717711dcb2957656d814695e0c9ceb1508",
        "9e6e4fb1ec9ae1cf456534d9115f106ab2a1ae96fa513b4ed0f4795302b4a2c6",
    )
}
ONNXRUNTIME_MIGRAPHX = {
    "onnxruntime-migraphx==1.27.1": (
        "4a178713a67dbcd1a952edb89d60e856ec70538f8f9848c89745ae2328305b6d",
        "089c992442b6bff9f7786173ce6a31db111b104ae66be34d5467593951d905a4",
        "e4c9aef8479e89eb2a59ca0b51139d8e85723f3f56fbced17c8be1c643466d81",
        "e7d6005b3dd17eff1f81d43318c740f4986548560339d08e8826456124e10b95",
    )
}


def recipe_for(name: GpuKind, onnxruntime: bool) -> Recipe:
    """The recipe of a build. CTranslate2's ROCm wheel is not in it, as that comes from a release or a file."""
    cublas = f"{LIBRARIES}/nvidia/cublas/lib/libcublas.so.12"
    ctranslate2 = f"{ASR_MODULES}/ctranslate2/__init__.py"
    provider = f"{TTS_MODULES}/onnxruntime/capi/libonnxruntime_providers_{{}}.so"
    if name == "rocm" and onnxruntime:
        return Recipe((Part(TTS_MODULES, ONNXRUNTIME_MIGRAPHX),), (ctranslate2, provider.format("migraphx")), 1000)
    if name == "rocm":
        return Recipe((), (ctranslate2,), 900)
    if onnxruntime:
        parts = (Part(LIBRARIES, {**CUBLAS, **CUDA_FOR_ONNXRUNTIME}), Part(TTS_MODULES, ONNXRUNTIME_CUDA))
        return Recipe(parts, (cublas, provider.format("cuda")), 5000)
    return Recipe((Part(LIBRARIES, CUBLAS),), (cublas,), 1500)
