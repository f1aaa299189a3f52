"""Where script/test puts the things that tests need."""

import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
MODELS = TOOLS / "models"


class Unavailable(Exception):
    """A prerequisite is missing from this machine. The test that needs it skips, with this as the reason."""


def require(*programs: str) -> None:
    for program in programs:
        if shutil.which(program) is None:
            raise Unavailable(f"{program} is not installed; script/test installs it where there is apt")


def uv_path() -> Path:
    return _installed("uv") / "bin/uv"


def hass_path() -> Path:
    return _installed("home-assistant") / "bin/hass"


def _installed(tool: str) -> Path:
    if not (TOOLS / tool / ".stamp").exists():
        raise Unavailable(f".tools/{tool} is not set up; script/test does that, or says why it cannot")
    return TOOLS / tool
