"""How nookvox describes itself to Wyoming clients."""

from importlib.metadata import version
from typing import Any

from wyoming.info import AsrProgram, Attribution, TtsProgram

VERSION = version("nookvox")


def artifact(name: str, description: str, by: str = "nookvox", url: str = "") -> dict[str, Any]:
    """The fields that `info` needs for every program, model and voice. Home Assistant hides any not `installed`."""
    return {
        "name": name,
        "description": description,
        "attribution": Attribution(by, url),
        "installed": True,
        "version": VERSION if by == "nookvox" else None,
    }


# With `wizard_names`, these follow our own programs. Home Assistant's set-up wizard looks for their names, and installs
# other add-ons if it finds none. Its entities use only the first program.
WIZARD_ASR = AsrProgram(**artifact("faster-whisper", "Another name for nookvox-asr"), models=[])
WIZARD_TTS = TtsProgram(**artifact("piper", "Another name for nookvox-tts"), voices=[])
