"""Runs the command that the arguments name. Each command imports only what it needs."""

import argparse
import asyncio
from collections.abc import Sequence

from nookvox.cli.flags import PREFIX, settings_from
from nookvox.cli.legacy_flags import translate, with_preloaded_words
from nookvox.cli.parser import ROLES, SERVICES, build_parser
from nookvox.core.errors import SettingsError
from nookvox.core.settings.legacy_models import with_legacy_models
from nookvox.core.settings.schema import Settings
from nookvox.hosting.entry_point import set_up_logging, warn_of_unknown_variables

# These start services for a moment, whose usual log would bury the result.
QUIET_COMMANDS = ("demo", "transcribe", "say", "doctor", "train")


def run_command(argv: Sequence[str]) -> int:
    """Parse the arguments, load the settings, and return the command's exit status."""
    argv, old_data_dirs, preloaded_words = translate(argv)
    arguments = build_parser().parse_args(argv)
    settings = with_legacy_models(settings_from(arguments), arguments.command, old_data_dirs)
    serves = arguments.command in ("run", *ROLES)
    set_up_logging(debug=settings.debug, timestamps=serves, quiet=arguments.command in QUIET_COMMANDS)
    warn_of_unknown_variables()
    return _dispatch(arguments, with_preloaded_words(settings, preloaded_words))


def _dispatch(arguments: argparse.Namespace, settings: Settings) -> int:
    match arguments.command, getattr(arguments, "action", None):
        case "demo", _:
            from nookvox.demo.run import demo

            return asyncio.run(demo(settings, arguments.input, arguments.output))
        case "transcribe", _:
            from nookvox.cli.transcribe import transcribe

            return asyncio.run(transcribe(settings, arguments.files, arguments.uri))
        case "say", _:
            from nookvox.cli.say import say

            return asyncio.run(say(settings, arguments.text, arguments.output, arguments.uri))
        case "train", _:
            from nookvox.cli.train import train

            return asyncio.run(train(settings, arguments))
        case "discover", _:
            from nookvox.cli.network import show_services

            return asyncio.run(show_services(settings, arguments.json))
        case "health", _:
            from nookvox.cli.network import check_health

            return asyncio.run(check_health(arguments.uri))
        case "ctl", _:
            from nookvox.cli.ctl import control

            return control(settings, arguments)
        case "doctor", _:
            from nookvox.doctor.report import doctor

            return asyncio.run(doctor(settings, arguments.roles or ROLES, arguments.turn))
        case "probe", _:
            from nookvox.cli.probe import show_probe

            return show_probe(settings, arguments.json)
        case "models", action:
            from nookvox.cli import models

            if action == "list":
                return models.list_models(settings, arguments.all)
            if action == "verify":
                return models.verify(settings)
            return (models.pull if action == "pull" else models.remove)(settings, arguments.names)
        case "builds", action:
            from nookvox.cli import builds

            if action == "install":
                return builds.install_build(settings, arguments.name, arguments.source, arguments.piper)
            return builds.list_builds(settings) if action == "list" else builds.remove_build(settings, arguments.name)
        case command, _:
            from nookvox.hosting.serve import serve

            roles = list(dict.fromkeys(arguments.roles or ROLES)) if command == "run" else [command]
            if command == "run" and getattr(arguments, PREFIX + "uri") and not set(roles) & set(SERVICES):
                raise SettingsError(f"run: --uri is for {', '.join(SERVICES)}. Set uri under [{roles[0]}] instead.")
            return asyncio.run(serve(settings, roles, forget=getattr(arguments, "forget", False)))
