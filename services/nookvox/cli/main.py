"""The entry point of the `nookvox` command. Heavy libraries are imported only after the CPU check."""

import sys
from collections.abc import Sequence

from nookvox.hosting.entry_point import exit_status


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> int:
        from nookvox.cli.commands import run_command

        return run_command(sys.argv[1:] if arguments is None else arguments)

    return exit_status(command)
