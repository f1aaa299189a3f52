"""Makes a flag for each setting of the schema, and settings from the flags that were given."""

import argparse
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from nookvox.core.settings.loader import Layer, flag_name, load_settings
from nookvox.core.settings.schema import SECTIONS, Settings

PREFIX = "setting:"
# These belong to one endpoint, so a command that runs several has no flag for them.
ENDPOINT_SETTINGS = ("uri", "zeroconf_name")
COMMON_SETTINGS = ("data_dir", "zeroconf", "debug")


def own_fields(schema: type[BaseModel]) -> dict[str, FieldInfo]:
    """The settings of one section, without its subsections and the file's version."""
    return {name: field for name, field in schema.model_fields.items() if name not in SECTIONS and name != "version"}


def shown_default(field: FieldInfo) -> object:
    """The default to show in help and docs. It is None where the description says what unset means."""
    return None if field.default_factory or field.default in ([], {}) else field.default


def add_settings(
    parser: argparse.ArgumentParser,
    sections: Sequence[str] = (),
    *,
    endpoint: str | None = None,
    shared: Collection[str] | None = COMMON_SETTINGS,
) -> None:
    """Add a flag for each setting of these sections. A flag sets its key in every one of them that has it.

    Only the section `endpoint` gets flags for its address and name. `shared` names the top-level settings to offer, and
    None means all.
    """
    targets: dict[str, list[str]] = {}
    for section in sections:
        group = parser.add_argument_group(f"[{section}] settings")
        for name, field in own_fields(SECTIONS[section]).items():
            if name not in ENDPOINT_SETTINGS or section == endpoint:
                if name not in targets:
                    _add_flag(group, name, field)
                targets.setdefault(name, []).append(section)
    group = parser.add_argument_group("shared settings")
    group.add_argument("--config", type=Path, metavar="FILE", help="Settings file. [~/.config/nookvox/nookvox.toml]")
    for name, field in own_fields(Settings).items():
        if shared is None or name in shared:
            _add_flag(group, name, field)
    parser.set_defaults(setting_targets=targets)


def add_shared_uri(parser: argparse.ArgumentParser, sections: Sequence[str]) -> None:
    """Add a --uri that gives all these sections one address."""
    parser.add_argument("--uri", dest=PREFIX + "uri", metavar="URI", help=f"One address for {', '.join(sections)}.")
    parser.get_default("setting_targets")["uri"] = list(sections)


def _add_flag(group: argparse._ArgumentGroup, name: str, field: FieldInfo) -> None:
    default = shown_default(field)
    shown = ", ".join(default) if isinstance(default, list) else str(default).lower() if default is True else default
    description = f"{field.description} [{shown}]" if default not in (None, False) or shown == 0 else field.description
    flag, dest, help_text = flag_name([name]), PREFIX + name, (description or "").replace("%", "%%")
    if field.annotation is bool:
        group.add_argument(flag, dest=dest, help=help_text, action=argparse.BooleanOptionalAction)
        return
    origin = get_origin(field.annotation)
    choices = get_args(field.annotation) if origin is Literal else ()
    metavar = "|".join(choices) if 0 < len(choices) < 5 else name.rpartition("_")[2].upper()
    action = "append" if origin in (list, dict) else "store"
    group.add_argument(flag, dest=dest, help=help_text, metavar=metavar, action=action)


def settings_from(arguments: argparse.Namespace) -> Settings:
    """Load the settings, with the given flags above the file and the variables."""
    layer: Layer = {}
    for key, value in vars(arguments).items():
        if key.startswith(PREFIX) and value is not None:
            name = key.removeprefix(PREFIX)
            if name in arguments.setting_targets:
                for section in _sections_for(name, value, arguments.setting_targets[name]):
                    layer.setdefault(section, {})[name] = value
            else:
                layer[name] = value
    return load_settings(arguments.config, layer)


def _sections_for(name: str, value: object, sections: list[str]) -> list[str]:
    """Those of a flag's sections that get this value.

    Only speech to text can leave the end of a command to its client, so with 0 a satellite keeps its own wait.
    """
    is_left_to_client = name == "end_silence_seconds" and re.fullmatch(r"0+(\.0*)?", str(value))
    return ["asr"] if is_left_to_client and "asr" in sections else sections
