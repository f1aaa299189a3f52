"""Loads the settings: the defaults, then the file, then variables, then flags. An error names its source."""

import difflib
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from platformdirs import user_config_path
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource
from pydantic_settings import SettingsError as VariableError

from nookvox.core.errors import SettingsError
from nookvox.core.settings.schema import SECTIONS, Settings
from nookvox.core.settings.variables import PREFIX, nearest_variable, variable_name

MAX_FILE_BYTES = 1 << 20

Layer = dict[str, Any]
Key = Sequence[str]


class _Variables(Settings, BaseSettings):  # type: ignore[misc]  # the two bases type model_config differently
    """The schema as a BaseSettings, which pydantic-settings needs in order to read variables."""


def default_file() -> Path:
    return user_config_path("nookvox") / "nookvox.toml"


def flag_name(key: Key) -> str:
    return "--" + key[-1].replace("_", "-")


def load_settings(
    file: Path | None = None, flags: Layer | None = None, label: Callable[[Key], str] = flag_name
) -> Settings:
    """Merge and validate all sources. `label` says how an error names a key of `flags`."""
    if file is None and default_file().exists():
        file = default_file()
    layers = [_validate_layer(_read_file(file), file.parent, lambda key: f"{file}: {'.'.join(key)}")] if file else []
    layers.append(_validate_layer(_read_variables(), Path(), variable_name))
    layers.append(_validate_layer(flags or {}, Path(), label))
    merged: Layer = {}
    for layer in layers:
        for name, value in layer.items():
            merged[name] = merged.get(name, {}) | value if name in SECTIONS else value
    settings = Settings.model_validate(merged)
    sources: list[Callable[[Key], str]] = [
        lambda key: f"the {'flag' if label is flag_name else 'add-on'} {label(key)}",
        lambda key: f"the variable {variable_name(key)}",
        lambda key: f"the setting {key[1]} under [{key[0]}] in {file}",
    ]
    for layer, source in zip(layers, reversed(sources[: len(layers)]), strict=True):
        for key in ((section, name) for section in SECTIONS for name in layer.get(section, ())):
            settings.note_source(*key, source(key))
    return settings


def _read_file(file: Path) -> Layer:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise SettingsError(f"{file}: over 1 MB, so it is no settings file. Check --config.")
        return tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"{file}: {error.strerror}. Check --config.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{file}: not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        # Text copied from a web page often has non-breaking spaces, which look like plain ones.
        invisible = " Replace its non-breaking spaces with plain ones." * ("\xa0" in text)
        raise SettingsError(
            f'{file}: not valid TOML: {error}. Write lines like name = "text", with straight quotes, '
            f"and true or false in lower case.{invisible}"
        ) from None


def _read_variables() -> Layer:
    try:
        return EnvSettingsSource(_Variables, env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True)()
    except VariableError as error:
        raise SettingsError(f"NOOKVOX_ variables: {error}. Name one setting, as in NOOKVOX_ASR__MODEL.") from None


def _validate_layer(layer: Layer, base: Path, label: Callable[[Key], str]) -> Layer:
    """Validate one source alone, so that a mistake is reported in that source's terms."""
    try:
        return Settings.model_validate(layer, context={"base": base}).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise SettingsError("\n       ".join(_explain(detail, label) for detail in error.errors())) from None


def _explain(detail: ErrorDetails, label: Callable[[Key], str]) -> str:
    """One of pydantic's errors as a sentence. A token's value is never shown."""
    key = [str(part) for part in detail["loc"][: 2 if detail["loc"][0] in SECTIONS else 1]]
    if detail["type"] == "extra_forbidden":
        nearest = nearest_variable(label(key)) if label is variable_name else _nearest_setting(key)
        return f"{label(key)}: no such setting. The nearest is {nearest}."
    if key[0] in SECTIONS and len(key) == 1:
        return f"{label(key)}: this is a section. Write [{key[0]}] on a line, with its settings below."
    if key == ["version"]:
        return f"{label(key)}: this nookvox reads version 1, not {detail['input']!r}. Upgrade it, or correct the file."
    value = "the value" if key[-1].endswith("token") else repr(detail["input"])
    cause = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{label(key)}: {value} will not do: {cause}."


def _nearest_setting(key: Key) -> str:
    """The known setting that is most like an unknown key. It may have the same name in another section."""
    known: list[tuple[list[str], str]] = [([], name) for name in Settings.model_fields]
    known += [([section], name) for section, schema in SECTIONS.items() for name in schema.model_fields]
    typed = key[-1].lower().replace("-", "_")

    def similarity(candidate: tuple[list[str], str]) -> float:
        section, name = candidate
        return difflib.SequenceMatcher(None, typed, name).ratio() + 0.1 * (section == list(key[:-1]))

    section, name = max(known, key=similarity)
    if name in SECTIONS:
        return f"the section [{name}]"
    return f"{name} under [{section[0]}]" if section else f"{name}, above the first section"
