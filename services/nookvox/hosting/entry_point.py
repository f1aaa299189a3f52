"""What every nookvox program does first and last: the CPU check, logging, and the exit status.

This module imports nothing heavy. On a CPU that is too old, importing numpy would crash before we could say why.
"""

import io
import logging
import os
import sys
from collections.abc import Callable

from nookvox.core.errors import NookvoxError
from nookvox.core.out_of_memory import too_little_memory
from nookvox.hardware.cpu_check import check_cpu
from nookvox.hosting.log_format import LogFormatter, escaped


def exit_status(work: Callable[[], int]) -> int:
    """Check the CPU, run the work, and return its exit status. A known failure is printed without a traceback."""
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
        print("error:", "\n".join(map(escaped, str(error).split("\n"))), file=sys.stderr)
    except MemoryError:
        print(f"error: {too_little_memory('MemoryError')}.", file=sys.stderr)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"error: {error.filename}: {error.strerror}. Check the path and its permissions.", file=sys.stderr)
    return 1


def set_up_logging(*, debug: bool, timestamps: bool, quiet: bool = False) -> None:
    """Log to standard error. With `quiet`, only warnings and downloads are shown. `debug` overrides the others."""
    layout = "%(asctime)s %(levelname)s %(message)s" if timestamps or debug else "%(message)s"
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(layout, "%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("huggingface_hub").setLevel(logging.WARNING if debug else logging.ERROR)
    logging.getLogger("nookvox").setLevel(logging.DEBUG if debug else logging.WARNING if quiet else logging.INFO)
    logging.getLogger("nookvox.models").setLevel(logging.DEBUG if debug else logging.INFO)


def warn_of_unknown_variables() -> None:
    """Log each NOOKVOX_ variable that has no effect."""
    from nookvox.core.settings.variables import unknown_variables

    for warning in unknown_variables(os.environ):
        logging.getLogger(__name__).warning("%s", warning)
