"""The config that the Piper engine is built from. The service imports this, and never the engine."""

from dataclasses import dataclass
from pathlib import Path

from nookvox.tts.contract import Speaker


@dataclass(frozen=True)
class PiperEngineConfig:
    """The voice to load first, the plan, and the user's settings. A scale of None means the voice's own."""

    default_speaker: Speaker
    cache_dir: Path
    threads: int = 1
    provider: str = "CPUExecutionProvider"
    length_scale: float | None = None
    noise_scale: float | None = None
    noise_w_scale: float | None = None
