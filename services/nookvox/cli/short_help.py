"""Keeps `--help` to the options that most people need, and adds `--help-all` for the rest."""

import argparse
from typing import Any

from nookvox.cli.flags import PREFIX

_HOME = "hass_api hass_token_file"
_SOUND = "mic_device snd_device"
# The settings that each command's --help shows. Its other options, such as --config, are always shown.
USUAL_SETTINGS = {
    "run": f"wake_word_name threshold model voice name {_SOUND} {_HOME} device data_dir debug",
    "satellite": f"name area {_SOUND} mic_volume_multiplier quiet_hours wake_word_name threshold uri data_dir debug",
    "wake": "uri wake_word_name threshold word_threshold custom_model_dir zeroconf allow_from data_dir debug",
    "asr": f"uri model language end_silence_seconds {_HOME} device zeroconf allow_from data_dir debug",
    "tts": "uri voice speaker length_scale custom_voice_dir pronunciations zeroconf allow_from data_dir debug",
    "demo": "wake_word_name threshold model language voice device data_dir debug",
    "transcribe": "model language whisper_task initial_prompt device data_dir debug",
    "say": "voice speaker length_scale custom_voice_dir pronunciations data_dir debug",
    "probe": "model compute_type cpu_threads device data_dir",
    "doctor": f"{_SOUND} hass_api hass_token model voice wake_word_name device data_dir debug",
}


class _HelpAll(argparse.Action):
    """The action of --help-all. Its `const` has the help text of each hidden option."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        for action, text in self.const.items():
            action.help = text
        parser.epilog = None
        parser.print_help()
        parser.exit()


def shorten_help(command: str, parser: argparse.ArgumentParser) -> None:
    """Hide the command's rarer settings from its help and usage. Call it once the parser has all its options."""
    usual = USUAL_SETTINGS.get(command, "").split()
    settings = [action for action in parser._actions if action.dest.startswith(PREFIX)]
    hidden = {action: action.help for action in settings if usual and action.dest.removeprefix(PREFIX) not in usual}
    for action in hidden:
        action.help = argparse.SUPPRESS
    about = "Show every option." if hidden else argparse.SUPPRESS
    parser.add_argument("--help-all", action=_HelpAll, nargs=0, const=hidden, default=argparse.SUPPRESS, help=about)
    if hidden:
        parser.epilog = f"These are the usual options. For {len(hidden)} more, run: {parser.prog} --help-all"
