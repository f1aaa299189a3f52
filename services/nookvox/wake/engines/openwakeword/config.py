"""The config that the openWakeWord engine is built from. The service imports this, and never the engine."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class OpenWakeWordConfig:
    """The front end, the words to load first, and the folders that the front end needs."""

    front_end: str  # the setting wake.engine: streaming or openwakeword
    words: tuple[Path, ...]  # loaded at start; any others on first use
    bundled_folder: Path
    cache_dir: Path
