"""Piper's descriptor."""

from nookvox.hardware.descriptor import Attribution, CpuChoice
from nookvox.hardware.machine import Gpu, Machine
from nookvox.hardware.planning.plan import Plan
from nookvox.models.piper_voices import PiperVoices
from nookvox.tts.contract import Speaker
from nookvox.tts.descriptor import TtsDescriptor
from nookvox.tts.engines.piper.config import PiperEngineConfig

MAX_THREADS = 4
GPU_MEMORY_MB = 1000  # an estimate, for any voice


class Piper(TtsDescriptor):
    """Piper's voices, on the CPU unless a build brings onnxruntime's GPU provider."""

    name = "Piper"
    attribution = Attribution("Piper", "https://huggingface.co/rhasspy/piper-voices")
    engine_class = "nookvox.tts.engines.piper.engine:PiperEngine"
    uses_gpu = True
    is_fast_on_cpu = True

    def is_chosen(self) -> bool:
        """Always, since any name may be a user's own Piper voice. So it comes last in the registry."""
        return True

    def catalogue(self) -> PiperVoices:
        return PiperVoices(self.settings)

    def cpu_choice(self, machine: Machine) -> CpuChoice:
        return CpuChoice(self.settings.tts.voice, min(machine.whole_cores, MAX_THREADS), "Piper is made for a CPU")

    def gpu_models(self, gpu: Gpu) -> tuple[str, ...]:
        return (self.settings.tts.voice,)

    def gpu_memory_mb(self, model: str, compute_type: str) -> int:
        return GPU_MEMORY_MB

    def config(self, plan: Plan, default_speaker: Speaker) -> PiperEngineConfig:
        tts = self.settings.tts
        return PiperEngineConfig(
            default_speaker=default_speaker,
            cache_dir=self.settings.data_dir / "cache",
            threads=plan.threads,
            provider=plan.provider,
            length_scale=tts.length_scale,
            noise_scale=tts.noise_scale,
            noise_w_scale=tts.noise_w_scale,
        )
