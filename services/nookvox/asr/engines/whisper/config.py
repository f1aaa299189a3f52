"""The config that the Whisper engine is built from. The service imports this, and never the engine."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class WhisperConfig:
    """The model's folder, the plan, and the user's settings."""

    folder: Path
    device: str = "cpu"  # or "cuda", which is also what the ROCm build calls its GPU
    compute_type: str = "int8"
    threads: int = 1
    beam_size: int = 0
    word_check: bool = True
    prompt: str | None = None
    task: str = "transcribe"
    searches: bool = False  # whether to get ready for `search` at the start
    cache_dir: Path | None = None
