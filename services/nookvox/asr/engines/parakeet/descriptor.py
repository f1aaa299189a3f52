"""Parakeet's descriptor."""

from nookvox.asr.descriptor import AsrDescriptor
from nookvox.asr.engines.parakeet.catalogue import ParakeetModels
from nookvox.asr.engines.parakeet.config import ParakeetConfig
from nookvox.core.errors import SettingsError
from nookvox.hardware.descriptor import Attribution, ComputeTypes, CpuChoice
from nookvox.hardware.machine import Machine
from nookvox.hardware.planning.plan import Plan

MAX_THREADS = 4
MEMORY_MB = 1200


class Parakeet(AsrDescriptor):
    """NVIDIA's Parakeet models, on a CPU."""

    name = "Parakeet"
    attribution = Attribution("NVIDIA", "https://huggingface.co/nvidia/parakeet-tdt-0.6b-v3")
    engine_class = "nookvox.asr.engines.parakeet.engine:ParakeetEngine"
    start_limit_s = 300

    def is_chosen(self) -> bool:
        return self.catalogue().recognises(self.settings.asr.model)

    def catalogue(self) -> ParakeetModels:
        return ParakeetModels(self.settings)

    def cpu_choice(self, machine: Machine) -> CpuChoice:
        return CpuChoice(self.settings.asr.model, min(machine.whole_cores, MAX_THREADS), "the model that was named")

    def cpu_compute_types(self, machine: Machine) -> ComputeTypes:
        return ComputeTypes(("int8",), ("int8",))

    def cpu_memory_mb(self, model: str, compute_type: str) -> int:
        return MEMORY_MB

    def config(self, plan: Plan) -> ParakeetConfig:
        asr = self.settings.asr
        if asr.whisper_task != "transcribe" or asr.initial_prompt:
            raise SettingsError("Parakeet takes no prompt and cannot translate. Remove that setting, or use Whisper.")
        return ParakeetConfig(self.catalogue().ensure(plan.model), plan.threads, asr.word_check)
