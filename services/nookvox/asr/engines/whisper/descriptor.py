"""Whisper's descriptor."""

from collections.abc import Mapping

from nookvox.asr.descriptor import AsrDescriptor
from nookvox.asr.engines.whisper import sizing
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.hardware.descriptor import Attribution, ComputeTypes, CpuChoice
from nookvox.hardware.machine import Gpu, Machine
from nookvox.hardware.planning.plan import Plan
from nookvox.hardware.planning.runtimes import CTRANSLATE2
from nookvox.models.whisper import WhisperModels


class Whisper(AsrDescriptor):
    """OpenAI's Whisper models and their fine-tunes, on a CPU or a GPU."""

    name = "Whisper"
    attribution = Attribution("OpenAI", "https://github.com/openai/whisper")
    engine_class = "nookvox.asr.engines.whisper.engine:WhisperEngine"
    runtime = CTRANSLATE2
    uses_gpu = True
    start_limit_s = 600  # a GPU may first have to compile its kernels
    language_codes = {"nb": "no", "jv": "jw", "iw": "he", "fil": "tl"}
    can_search = True

    def is_chosen(self) -> bool:
        """Always, since any repository or folder may hold a Whisper model. So it comes last in the registry."""
        return True

    def catalogue(self) -> WhisperModels:
        return WhisperModels(self.settings)

    def cpu_choice(self, machine: Machine) -> CpuChoice:
        named = self.settings.asr.model, "the model that was named"
        model, reason = sizing.cpu_model(machine) if self._is_auto else named
        return CpuChoice(model, sizing.cpu_threads(machine), reason)

    def cpu_compute_types(self, machine: Machine) -> ComputeTypes:
        return ComputeTypes(sizing.cpu_compute_types(machine), ("int8",))

    def cpu_memory_mb(self, model: str, compute_type: str) -> int:
        return sizing.cpu_need_mb(model, compute_type)

    def relative_costs(self) -> Mapping[str, float]:
        return sizing.RELATIVE_COST if self._is_auto else {}

    def gpu_models(self, gpu: Gpu) -> tuple[str, ...]:
        return sizing.gpu_models(gpu) if self._is_auto else (self.settings.asr.model,)

    def gpu_compute_types(self, gpu: Gpu) -> ComputeTypes:
        return ComputeTypes(sizing.gpu_compute_types(gpu), sizing.preferred_compute_types(gpu))

    def gpu_memory_mb(self, model: str, compute_type: str) -> int:
        return sizing.gpu_need_mb(model, compute_type)

    def config(self, plan: Plan) -> WhisperConfig:
        asr = self.settings.asr
        return WhisperConfig(
            folder=self.catalogue().ensure(plan.model),
            device="cpu" if plan.device == "cpu" else "cuda",
            compute_type=plan.compute_type,
            threads=plan.threads,
            beam_size=asr.beam_size,
            word_check=asr.word_check,
            prompt=asr.initial_prompt,
            task=asr.whisper_task,
            searches=asr.knows_home and asr.guide_model.lower() == "auto",
            cache_dir=self.settings.data_dir / "cache",
        )

    @property
    def _is_auto(self) -> bool:
        return self.settings.asr.model.lower() == "auto"
