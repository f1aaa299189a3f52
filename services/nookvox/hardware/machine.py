"""The facts about a machine that the planner needs, whether detected or read from a file."""

from dataclasses import dataclass
from typing import Literal

GpuKind = Literal["cuda", "rocm"]
GpuFault = Literal["no-driver", "driver-mismatch", "no-passthrough", "no-permission", "hidden", "no-answer"]

# Names a saved `nookvox probe --json`, which then stands in for the real machine.
MACHINE_VARIABLE = "NOOKVOX_MACHINE"

# AMD's processors with built-in graphics, which borrow the system's memory.
INTEGRATED_GFX = frozenset(
    f"gfx{number}" for number in ("902", "909", "90c", 1033, 1035, 1036, 1037, 1103, 1150, 1151, 1152, 1153)
)


@dataclass(frozen=True)
class Gpu:
    """One GPU, also one that is present and cannot be opened."""

    kind: GpuKind
    index: int  # the N of --device cuda:N; GPUs that cannot be opened are numbered last
    name: str
    selector: str = ""  # picks this GPU in CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES
    memory_mb: int | None = None
    free_mb: int | None = None
    capability: tuple[int, int] | None = None  # NVIDIA's compute capability
    driver: str = ""  # NVIDIA's driver version
    gfx: str = ""  # AMD's target, such as gfx1032
    compute_units: int | None = None  # AMD only
    fault: GpuFault | None = None  # why it cannot be opened
    fault_detail: str = ""  # the file, variable or error concerned

    @property
    def device(self) -> str:
        return f"{self.kind}:{self.index}"

    @property
    def integrated(self) -> bool:
        return self.gfx in INTEGRATED_GFX

    def __str__(self) -> str:
        return f"{self.device} ({self.name})"


@dataclass(frozen=True)
class Machine:
    """The CPU, memory and GPUs that this process may use."""

    architecture: str  # x86_64 or aarch64, as the kernel names it
    cores: float  # within affinity and quota; a quota can be a fraction
    memory_mb: int  # within the container's limit
    cpu_flags: tuple[str, ...] = ()  # empty where they cannot be read
    cpu_name: str = ""
    bits: int = 64  # of this Python, which can be fewer than the kernel's
    board: str = ""  # "Raspberry Pi 5 Model B Rev 1.0"
    container: bool = False
    gpus: tuple[Gpu, ...] = ()
    rocm_library_dir: str = ""  # where the system's ROCm lies
    rocm_missing: tuple[str, ...] = ()  # those of its libraries that were needed and not found

    @property
    def whole_cores(self) -> int:
        """The cores, rounded down: a thread more than the quota allows gets the whole process throttled."""
        return max(1, int(self.cores))
