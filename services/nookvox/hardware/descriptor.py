"""The base of every engine's descriptor, which is all that the planner and the services know about an engine.

A descriptor is used in the service's process, also where its engine's extra is not installed. So it imports neither
its engine nor any library of an extra. Each role extends it in its own `descriptor.py`, and lists its engines in
`engines/registry.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from nookvox.core.settings.schema import Settings
from nookvox.core.workers.launch import Launch
from nookvox.hardware.machine import Gpu, Machine
from nookvox.hardware.planning.runtimes import ONNXRUNTIME, Runtime

if TYPE_CHECKING:  # an idle satellite has no use for the code that downloads
    from nookvox.models.catalogue import Catalogue


class Attribution(NamedTuple):
    """The makers of an engine's models, as Wyoming clients are told."""

    name: str
    url: str


class CpuChoice(NamedTuple):
    """What an engine would run on a CPU."""

    model: str
    threads: int  # unless the user sets a number
    reason: str


class ComputeTypes(NamedTuple):
    """The number formats of an engine on one device."""

    supported: tuple[str, ...]
    preferred: tuple[str, ...]  # those that `auto` tries, best first


@dataclass(frozen=True)
class EngineDescriptor(ABC):
    """One engine, with the user's settings: its models, its needs, and the class that its worker loads.

    The defaults describe an engine on onnxruntime that runs in float32 on the CPU only. The self-test is that class's.
    """

    name: ClassVar[str]  # for people
    attribution: ClassVar[Attribution]
    engine_class: ClassVar[str]  # "module:Class"; only the worker imports it
    extra: ClassVar[str]  # the extra that installs its libraries
    runtime: ClassVar[Runtime] = ONNXRUNTIME
    uses_gpu: ClassVar[bool] = False  # if so, it must override `gpu_models` and `gpu_memory_mb`
    is_fast_on_cpu: ClassVar[bool] = False  # the probe then adds that a GPU is seldom needed
    start_limit_s: ClassVar[float] = Launch.start_limit_s
    call_limit_s: ClassVar[float] = Launch.call_limit_s
    memory_advice: ClassVar[str] = Launch.memory_advice

    settings: Settings

    @abstractmethod
    def is_chosen(self) -> bool:
        """Whether the settings ask for this engine. The first in its role's registry that says so runs."""

    @abstractmethod
    def cpu_choice(self, machine: Machine) -> CpuChoice:
        """The model that the settings name, or else the one that suits this CPU."""

    def catalogue(self) -> "Catalogue | None":
        """The engine's downloadable models. None if they come with its libraries."""
        return None

    def cpu_compute_types(self, machine: Machine) -> ComputeTypes:
        return ComputeTypes(("float32",), ("float32",))

    def cpu_memory_mb(self, model: str, compute_type: str) -> int | None:
        """The worker's whole memory on a CPU. None if it is too little to warn of."""
        return None

    def relative_costs(self) -> Mapping[str, float]:
        """The models among which measured speed may choose, least accurate first, with their relative times.

        It is empty if the user has named a model.
        """
        return {}

    def gpu_models(self, gpu: Gpu) -> tuple[str, ...]:
        """The model that the settings name, or else those that suit this GPU, best first."""
        return ()

    def gpu_compute_types(self, gpu: Gpu) -> ComputeTypes:
        return ComputeTypes(("float32",), ("float32",))

    def gpu_memory_mb(self, model: str, compute_type: str) -> int:
        """The free memory that the model needs on a GPU."""
        return 0

    def launch(self, label: str, config: object, environment: Mapping[str, str]) -> Launch:
        """The instructions for starting a worker that builds the engine from `config`."""
        limits_s = self.start_limit_s, self.call_limit_s
        return Launch(
            label, self.engine_class, config, self.extra, environment, *limits_s, memory_advice=self.memory_advice
        )


D = TypeVar("D", bound=EngineDescriptor)


def first_chosen(engines: Iterable[type[D]], settings: Settings) -> D:
    """The descriptor of the first of a role's engines that the settings ask for."""
    return next(engine for engine in (describe(settings) for describe in engines) if engine.is_chosen())
