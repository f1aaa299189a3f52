"""Reads a machine from a saved `nookvox probe --json`, so that a bug report or a test can stand in for hardware."""

import json
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from nookvox.core.errors import SettingsError
from nookvox.hardware.machine import MACHINE_VARIABLE, Machine

FORMAT_VERSION = 1


def read_machine(path: Path) -> Machine:
    try:
        document = json.loads(path.read_bytes())
        if document.get("version", FORMAT_VERSION) <= FORMAT_VERSION:
            return TypeAdapter(Machine).validate_python(document["machine"])
        cause = "was written by a newer nookvox"
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"has a bad {'.'.join(map(str, ('machine', *first['loc'])))} ({first['msg']})"
    except (ValueError, KeyError, TypeError, AttributeError):
        cause = "does not describe a machine"
    raise SettingsError(
        f"{MACHINE_VARIABLE}: {path} {cause}. Name a file saved from `nookvox probe --json`, or unset the variable."
    )
