"""Prints facts about the flags or the settings of the nookvox that this interpreter has, one on a line.

It is a program of its own, so that it can run in a release's environment. The command is called through its entry
point, in this one process, since starting it for each of some hundred flags would take minutes.
"""

import argparse
import contextlib
import importlib
import io
import json
import os
import re
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path
from typing import Literal, get_args, get_origin
from unittest import mock

from pydantic import BaseModel, SecretStr

import nookvox

SAMPLE_VALUES = ("1", "tcp://127.0.0.1:1", "127.0.0.1", "word=0.5")  # each setting with no default takes one of these
LEGACY_ENGINES = ("auto", "faster-whisper", "piper")  # values with which an otherwise refused flag is accepted
VALUE_COUNTS = {None: [1], "?": [0, 1], "*": [0, 1, 2], "+": [1, 2]}


def find(name):
    """A function or constant of nookvox, in whichever module this release has it."""
    for root in map(Path, nookvox.__path__):
        for file in root.rglob("*.py"):
            if re.search(rf"(?m)^(def )?{name}\b", file.read_text()):
                module = ".".join(file.relative_to(root.parent).with_suffix("").parts)
                return getattr(importlib.import_module(module), name)
    raise LookupError(name)


def call(*arguments):
    """Run the command. Return its exit status, and the argument parsers that it used, the outermost first."""
    (entry_point,) = entry_points(group="console_scripts", name="nookvox")
    parse = argparse.ArgumentParser.parse_known_args
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=parse) as spy,
        mock.patch.object(sys, "argv", ["nookvox", *arguments]),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        try:
            status = entry_point.load()()
        except SystemExit as end:
            status = end.code
    return status, [each.args[0] for each in spy.call_args_list]


def value_counts(action):
    return VALUE_COUNTS.get(action.nargs, [action.nargs])


def usages(parser):
    for position, action in enumerate(parser._get_positional_actions(), 1):
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield subparser.prog
                yield from usages(subparser)
        else:
            yield from (f"{parser.prog}, argument {position}:{' VALUE' * n or ' none'}" for n in value_counts(action))
    for action in parser._get_optional_actions():
        for flag in action.option_strings:
            yield from (f"{parser.prog} {flag}{' VALUE' * count}" for count in value_counts(action))


def legacy_usages(command):
    """The Wyoming programs' flags have a parser of their own, which runs first. Refused ones are left out."""
    *earlier, _ours, _subparser = call(command, "--help")[1]
    for action in (action for parser in earlier for action in parser._get_optional_actions()):
        flag = action.option_strings[0]
        for count in value_counts(action):
            if call(command, "--help", flag, *["1"] * count)[0] == 0:
                yield f"nookvox {command} {flag}{' VALUE' * count}"
            elif count == 1:
                accepted = (name for name in LEGACY_ENGINES if call(command, "--help", flag, name)[0] == 0)
                yield from (f"nookvox {command} {flag} {name}" for name in accepted)


def command_line():
    _, (parser,) = call("--help")
    yield from usages(parser)
    for name in parser._get_positional_actions()[0].choices:
        yield from legacy_usages(name)
        yield from (f"nookvox {each} {name}" for each in ("run", "doctor") if call(each, name, "--help")[0] == 0)
    yield f"wrong usage exits with {call('no-such-command')[0]}"
    yield f"a failure exits with {call('health', f'unix://{Path.home()}/nobody')[0]}"


def leaves(settings, key=()):
    """Each setting's key, with the section that holds it."""
    for name, value in settings:
        if isinstance(value, BaseModel):
            yield from leaves(value, (*key, name))
        else:
            yield (*key, name), settings


def shown(value):
    def plain(item):
        return item.get_secret_value() if isinstance(item, SecretStr) else str(item)

    return json.dumps(value, default=plain, ensure_ascii=False).replace(str(Path.home()), "~")


def given(settings):
    return {key: getattr(section, key[-1]) for key, section in leaves(settings) if key[-1] in section.model_fields_set}


def settings():
    load, refusal = find("load_settings"), importlib.import_module("nookvox.core.errors").SettingsError

    def variable_sets(variable, key, value):
        with mock.patch.dict(os.environ, {variable: str(value)}), contextlib.suppress(refusal):
            return key in given(load())

    for key, section in leaves(load()):
        name, default, variable = ".".join(key), getattr(section, key[-1]), "NOOKVOX_" + "__".join(key).upper()
        yield f"{name} defaults to {shown(default)}"
        if any(variable_sets(variable, key, value) for value in (default, *SAMPLE_VALUES)):
            yield f"{name} is set by {variable}"
        if get_origin(kind := type(section).model_fields[key[-1]].annotation) is Literal:
            yield from (f"{name} can be {shown(choice)}" for choice in get_args(kind))
    usual = Path.home() / ".config/nookvox/nookvox.toml"
    usual.parent.mkdir(parents=True)
    usual.write_text("debug = true")
    if load().debug:
        yield f"the settings file is {shown(usual)}"
    yield f"the add-ons' settings file is /share/{find('SETTINGS_FILE')}"
    for key, folders in find("SHARED_FOLDERS").items():
        yield from (f"the add-ons add /share/{folder} to {'.'.join(key)}" for folder in folders)


def settings_file(file):
    """The values that a settings file sets. Its examples are switched on if it is the example file."""
    text, copy = Path(file).read_text(), Path.home() / "nookvox.toml"
    copy.write_text(re.sub(r"(?m)^#(?=\w+ = )", "", text) if Path(file).stem == "example" else text)
    yield from (f"{'.'.join(key)} = {shown(value)}" for key, value in given(find("load_settings")(copy)).items())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for variable in [name for name in os.environ if name.startswith(("NOOKVOX_", "XDG_"))]:
            del os.environ[variable]
        os.environ["HOME"] = home
        subjects = {"command-line": command_line, "settings": settings, "settings-file": settings_file}
        print(*subjects[sys.argv[1]](*sys.argv[2:]), sep="\n")
