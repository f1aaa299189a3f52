"""The values that the planner takes and returns. Their fields are the keys of `nookvox probe --json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nookvox.core.rewording import reworded
from nookvox.core.workers.launch import ActivePlan
from nookvox.hardware.machine import GpuKind, Machine


@dataclass(frozen=True)
class Build:
    """An installed set of GPU libraries."""

    name: GpuKind
    folder: Path
    packages: tuple[str, ...] = ()  # "name version"
    library_dirs: tuple[Path, ...] = ()  # for the dynamic loader
    asr_modules: Path | None = None  # holds a ctranslate2 that replaces the main one
    tts_modules: Path | None = None  # holds an onnxruntime that replaces the main one
    size_mb: int = 0
    problem: str = ""  # why none of it can be used
    onnxruntime_problem: str = ""  # why only its onnxruntime cannot

    @property
    def has_onnxruntime(self) -> bool:
        return self.tts_modules is not None

    @property
    def any_problem(self) -> str:
        return self.problem or self.onnxruntime_problem


@dataclass(frozen=True)
class Plan:
    """One way to run one engine. It is used only once its worker has passed the self-test."""

    build: str  # cpu, cuda or rocm
    device: str  # cpu, cuda:1 or rocm:0; inside the worker, a GPU is always number 0
    compute_type: str
    threads: int
    model: str
    reason: str
    provider: str = ""  # onnxruntime's, for the engines that use it
    environment: Mapping[str, str] = field(default_factory=dict)  # laid over the worker's inherited variables
    pinned: bool = False  # the user named this GPU, so nothing may take its place

    def __str__(self) -> str:
        return f"{self.model} on {self.device} ({self.compute_type})"

    def active(self, model: str | None = None) -> ActivePlan:
        return ActivePlan(model or Path(self.model).name, self.device, self.compute_type, self.reason)


@dataclass(frozen=True)
class RuledOut:
    """A better way to run an engine that cannot be had, with its cause and its fix."""

    what: str
    code: str  # the kind of cause, for programs
    cause: str
    fix: str
    install: GpuKind | None = None  # the build whose installation is all that it takes

    def __str__(self) -> str:
        return reworded(f"{self.what}: {self.cause}. {self.fix}.")


@dataclass(frozen=True)
class Ranking:
    """One engine's plans, and what was ruled out for it."""

    plans: tuple[Plan, ...]  # best first; empty when a pinned device is impossible
    ruled_out: tuple[RuledOut, ...] = ()


@dataclass(frozen=True)
class Report:
    """The probe's result: the machine, its builds, and a ranking for each role."""

    machine: Machine
    builds: tuple[Build, ...]
    warnings: tuple[str, ...]
    asr: Ranking
    tts: Ranking
    wake: Ranking

    @property
    def rankings(self) -> dict[str, Ranking]:
        return {"asr": self.asr, "tts": self.tts, "wake": self.wake}
