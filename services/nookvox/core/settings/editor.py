"""Changes values in a settings file, and keeps its comments, its layout, its byte order mark and its line ends."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import tomlkit

BYTE_ORDER_MARK = "\ufeff"


def update_settings_file(file: Path, section: str, values: Mapping[str, str]) -> None:
    """Set these values in one section of a file that `load_settings` accepts."""
    with file.open(encoding="utf-8") as stream:
        original = stream.read()
        line_end = stream.newlines if isinstance(stream.newlines, str) else "\n"
    text = original.removeprefix(BYTE_ORDER_MARK)
    for key in values:
        text = _uncomment_example(text, section, key)
    document = tomlkit.parse(text)
    document.setdefault(section, tomlkit.table()).update(values)
    mark = BYTE_ORDER_MARK if original.startswith(BYTE_ORDER_MARK) else ""
    # Written in place: the service's account owns the file, but not its folder.
    file.write_text(mark + document.as_string(), encoding="utf-8", newline=line_end)


def _uncomment_example(text: str, section: str, key: str) -> str:
    """Switch on the commented example of a setting that is unset, so that its value goes below its description."""

    def is_set(text: str) -> bool:
        return key in tomllib.loads(text).get(section, {})

    if not is_set(text):
        for comment in re.finditer(rf"(?m)^#(?={re.escape(key)} *=)", text):
            with suppress(tomllib.TOMLDecodeError):
                if is_set(uncommented := text[: comment.start()] + text[comment.end() :]):
                    return uncommented
    return text
