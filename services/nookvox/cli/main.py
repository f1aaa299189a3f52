"""The entry point. Nothing heavy is imported before the machine is known to be able to run it."""

import io
import os
import sys
from collections.abc import Callable, Sequence

from nookvox.core.errors import NookvoxError
from nookvox.hardware.cpu_check import check_cpu


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> int:
        from nookvox.cli.commands import run_command

        return run_command(sys.argv[1:] if arguments is None else arguments)

    return exit_status(command)


def exit_status(work: Callable[[], int]) -> int:
    """A failure becomes a sentence."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread per core, for tiny arrays
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a transcript or a name may not fit the terminal's encoding
    try:
        check_cpu()
        return work()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `nookvox models list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except NookvoxError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"error: {error.filename}: {error.strerror}. Check the path and its permissions.", file=sys.stderr)
    return 1
