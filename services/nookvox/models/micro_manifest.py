"""Reads the JSON manifest that comes with a microWakeWord model. An error says what to correct in it."""

import json
import re
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from nookvox.core.errors import ModelError

_TRAILING_COMMA = re.compile(r",\s*[}\]]")
_OWN_KEYS = re.compile(rb'"micro"|sliding_window_(average_)?size', re.IGNORECASE)


class _MicroSettings(BaseModel):
    probability_cutoff: float = Field(gt=0, le=1)
    sliding_window_size: int = Field(ge=1, le=100)


class MicroManifest(BaseModel):
    """A manifest in its version 2."""

    wake_word: str = Field(max_length=200)
    model: str = Field(min_length=1)
    micro: _MicroSettings

    @property
    def file_name(self) -> str:
        """The model's file name. It lies beside the manifest, even where that gives a web address or a folder."""
        return re.split(r"[/\\]", self.model.strip().partition("?")[0])[-1]


def read_micro_manifest(path: Path) -> MicroManifest:
    try:
        fields = json.loads(path.read_bytes())
        return MicroManifest.model_validate(fields)
    except OSError as error:
        problem = f"{error.strerror}. Check the file and its permissions"
    except json.JSONDecodeError as error:
        problem = _syntax_problem(error)
    except ValidationError as error:
        problem = _content_problem(fields, error)
    except UnicodeError:
        problem = "it is not UTF-8 text. Save it again with the encoding UTF-8"
    except (ValueError, RecursionError):
        problem = "it is not a microWakeWord manifest. Download it again"
    raise ModelError(f'wake word "{path.stem}": {path}: {problem}.')


def is_meant_as_manifest(path: Path) -> bool:
    """Whether a file that cannot be read as a manifest is a faulty one, and not some other JSON."""
    try:
        return bool(_OWN_KEYS.search(path.read_bytes().replace(b"\0", b"")))  # UTF-16 has a zero after each letter
    except OSError:
        return False


def _syntax_problem(error: json.JSONDecodeError) -> str:
    text = error.doc
    if not text.strip():
        return "it is empty. Download it again"
    if text.lstrip().startswith("<"):
        return "it is a web page, not JSON. Download the raw file"
    # Before Python 3.13, the error points at the bracket, which is usually on the next line.
    comma = _TRAILING_COMMA.match(text, max(0, text.rfind(",", 0, error.pos + 1)))
    if comma and error.pos < comma.end():
        line = 1 + text.count("\n", 0, comma.start())
        return f"line {line} has a comma after the last entry, which JSON does not allow. Remove it"
    if error.pos >= len(text.rstrip()):
        return f"it breaks off at line {error.lineno}. Close its brackets, or download it again"
    fix = "Write straight double quotes, a comma between entries, a point in numbers, and no comments"
    if text[error.pos].isspace():
        fix = "Replace the invisible character there with a plain space"
    cause = error.msg.removesuffix(" at")
    return f"line {error.lineno}, column {error.colno}, is not valid JSON ({cause[0].lower()}{cause[1:]}). {fix}"


def _content_problem(fields: object, error: ValidationError) -> str:
    if not isinstance(fields, dict):
        return "it is not a microWakeWord manifest, which begins with {. Download it again"
    if fields.get("version") == 1:
        return "it is of microWakeWord's version 1. Use the model and manifest of version 2"
    detail = error.errors()[0]
    key = ".".join(map(str, detail["loc"]))
    if detail["type"] == "missing":
        return f"{key} is missing. Add it, or download the manifest again"
    cause = "it should be a group in { }" if detail["type"] == "model_type" else detail["msg"]
    return f"{key}: {detail['input']!r:.60} will not do: {cause.replace('Input should', 'it should')}. Correct it"
