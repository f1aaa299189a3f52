"""Reads a Piper voice's config, and tells from its phoneme type whether the voice can speak here.

The phoneme type names the way in which Piper turns text into the model's input. Workers import this module too.
"""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

BUILT_IN_TYPES = ("espeak", "text", "hebrew")  # piper-tts brings all that these need
# Piper's extra, and the module that it brings. They are too large to ship for one voice each.
EXTRAS = {"japanese": ("ja", "pyopenjtalk"), "thai": ("th", "tltk")}


def phoneme_type(written: str | None) -> str:
    """A config's phoneme type in its usual spelling. Some of Piper's exports wrote "PhonemeType.ESPEAK"."""
    return (written or "espeak").lower().removeprefix("phonemetype.")


def read_config(model: Path) -> dict[str, Any]:
    """The config beside a model, in the form that Piper accepts."""
    config: dict[str, Any] = json.loads(model.with_name(model.name + ".json").read_text("utf-8-sig"))
    return config | {"phoneme_type": phoneme_type(config.get("phoneme_type"))}


def why_silent(kind: str) -> str | None:
    """The reason why a voice of this phoneme type cannot speak in this installation, or None if it can."""
    if kind in BUILT_IN_TYPES:
        return None
    if kind in EXTRAS:
        extra, module = EXTRAS[kind]
        if find_spec(module):
            return None
        return f'it needs {module}, which `pip install "piper-tts[{extra}]"` adds and the add-ons and images lack'
    if kind == "pinyin":  # Piper would fetch it in the middle of a request, with no checksum
        return "it needs a second model, g2pW, which nookvox does not download"
    return f'nookvox does not know its phoneme type "{kind[:40]}"'
