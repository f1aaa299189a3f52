"""The inference libraries that engines compute with, and what each needs from a GPU build."""

from pathlib import Path
from typing import Protocol

from nookvox.hardware.machine import Gpu, GpuKind
from nookvox.hardware.planning.obstacles import install_command, kernel_obstacle
from nookvox.hardware.planning.plan import Build, RuledOut


class Runtime(Protocol):
    """An inference library, as the planner sees it."""

    name: str

    def provider(self, kind: GpuKind | None) -> str:
        """The library's name for this kind of GPU, or for the CPU. Empty if it has no such names."""

    def modules(self, build: Build) -> Path | None:
        """The build's folder of Python modules that replace the main installation's, if there is one."""

    def build_obstacle(self, gpu: Gpu, build: Build | None) -> RuledOut | None:
        """Why the installed build, or the lack of one, keeps this library off the GPU."""

    def obeys_pinned_gpu(self, build: Build | None) -> bool:
        """Whether a GPU that the user has named forbids falling back to the CPU."""


class _CTranslate2:
    """CTranslate2, which every build puts on the GPU."""

    name = "CTranslate2"

    def provider(self, kind: GpuKind | None) -> str:
        return ""

    def modules(self, build: Build) -> Path | None:
        return build.asr_modules

    def build_obstacle(self, gpu: Gpu, build: Build | None) -> RuledOut | None:
        if reason := kernel_obstacle(gpu):
            return reason
        if build is None:
            part = "cuBLAS 12" if gpu.kind == "cuda" else "CTranslate2 for ROCm"
            cause = f"the {gpu.kind} build, which brings {part}, is not installed"
            return RuledOut(str(gpu), "build-missing", cause, install_command(gpu.kind, onnxruntime=False), gpu.kind)
        return _unusable(gpu, build, build.problem)

    def obeys_pinned_gpu(self, build: Build | None) -> bool:
        return True


class _OnnxRuntime:
    """onnxruntime, whose GPU provider is an optional part of a build."""

    name = "onnxruntime"

    def provider(self, kind: GpuKind | None) -> str:
        return {None: "CPUExecutionProvider", "cuda": "CUDAExecutionProvider", "rocm": "MIGraphXExecutionProvider"}[
            kind
        ]

    def modules(self, build: Build) -> Path | None:
        return build.tts_modules

    def build_obstacle(self, gpu: Gpu, build: Build | None) -> RuledOut | None:
        if build is None or not build.has_onnxruntime:
            cause = "no build supplies onnxruntime's provider for it"
            return RuledOut(str(gpu), "provider-missing", cause, install_command(gpu.kind, onnxruntime=True))
        return _unusable(gpu, build, build.any_problem)

    def obeys_pinned_gpu(self, build: Build | None) -> bool:
        return build is not None and build.has_onnxruntime


def _unusable(gpu: Gpu, build: Build, problem: str) -> RuledOut | None:
    if not problem:
        return None
    fix = install_command(gpu.kind, onnxruntime=build.has_onnxruntime)
    return RuledOut(str(gpu), "build-unusable", f"the {gpu.kind} build {problem}", fix, gpu.kind)


CTRANSLATE2: Runtime = _CTranslate2()
ONNXRUNTIME: Runtime = _OnnxRuntime()
