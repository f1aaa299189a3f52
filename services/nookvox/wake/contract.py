"""What the wake service and its worker agree on."""

from dataclasses import dataclass
from pathlib import Path

STEP_SAMPLES = 1280  # every model scores once per 80 ms
STEP_MS = 80
MAX_STEPS_AT_ONCE = 12
EMBEDDING_SIZE = 96


@dataclass(frozen=True)
class OpenWakeWordConfig:
    engine: str
    words: tuple[Path, ...]  # loaded at start; any others on first use
    bundled_folder: Path
    cache_dir: Path
