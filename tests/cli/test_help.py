"""`--help` is short, and `--help-all` is complete."""

import re

import pytest

from nookvox.cli.flags import PREFIX, settings_from
from nookvox.cli.parser import build_parser
from nookvox.cli.short_help import USUAL_SETTINGS
from support.command import nookvox

COMMANDS = build_parser()._get_positional_actions()[0].choices


def help_of(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        build_parser().parse_args(arguments)
    return capsys.readouterr().out


def options_in(text):
    return set(re.findall(r"(?m)^  (--[\w-]+)", text)) - {"--help-all"}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_about_a_dozen_options_and_points_to_the_rest(command, capsys):
    short, whole = help_of(capsys, command, "--help"), help_of(capsys, command, "--help-all")
    every = {action.option_strings[0] for action in COMMANDS[command]._get_optional_actions()} - {"-h", "--help-all"}
    assert options_in(whole) == every
    assert len(options_in(short)) <= 15
    if more := len(every - options_in(short)):
        assert f"For {more} more, run: nookvox {command} --help-all" in " ".join(short.split())


@pytest.mark.parametrize("command", USUAL_SETTINGS)
def test_every_usual_setting_is_one_that_the_command_has(command):
    assert set(USUAL_SETTINGS[command].split()) <= {
        each.dest.removeprefix(PREFIX) for each in COMMANDS[command]._actions
    }


def test_a_hidden_flag_works_and_its_misuse_gets_a_short_answer():
    assert settings_from(build_parser().parse_args(["run", "--beam-size", "2"])).asr.beam_size == 2
    result = nookvox("satellite", "--timer-ring-seconds")
    assert (result.returncode, "--timer-ring-seconds: expected one argument" in result.stderr) == (2, True)
    assert len(result.stderr.splitlines()) < 15


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_own_flags_are_never_hidden(command, capsys):
    own = [each for each in COMMANDS[command]._get_optional_actions() if not each.dest.startswith(PREFIX)]
    assert {each.option_strings[0] for each in own} - options_in(help_of(capsys, command, "-h")) == {"-h", "--help-all"}
