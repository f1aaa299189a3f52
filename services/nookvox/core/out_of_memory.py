"""Recognises a failure for lack of memory, which each library reports in words of its own."""

import re
import resource

from nookvox.core.errors import NookvoxError

MAKE_ROOM = "Stop other programs, or give nookvox more memory"

_SIGNS = re.compile(
    "|".join(
        (
            r"MemoryError|cannot allocate memory",  # Python, numpy and the C library
            r"bad_alloc|bad allocation",  # C++
            r"(failed|unable) to allocate|alloc\w* (still )?failed",  # onnxruntime, MKL, OpenBLAS and protobuf
            r"memory allocation of \d+ bytes failed",  # Rust
            r"out ?of ?memory|ALLOC_FAILED",  # CUDA, HIP and their BLAS libraries
        )
    ),
    re.IGNORECASE,
)
# Without a ulimit on memory, these mean something else: a noexec mount, and a limit on processes.
_SIGNS_UNDER_ULIMIT = re.compile("failed to map segment|can't start new thread")


def sign_in(text: str) -> str | None:
    """The words in a library's output which say that memory ran out, if there are any."""
    found = _SIGNS.search(text) or (_has_ulimit() and _SIGNS_UNDER_ULIMIT.search(text))
    return found[0] if found else None


def sign_behind(error: BaseException | None) -> str | None:
    """The same for an exception and those that led to it. An engine may have taken one for a damaged model."""
    while error:
        if not isinstance(error, NookvoxError) and (sign := sign_in(f"{type(error).__name__}: {error}")):
            return sign
        error = error.__context__
    return None


def too_little_memory(sign: str, advice: str = MAKE_ROOM) -> str:
    """The cause and the way out, for a message."""
    return f"there is too little memory ({sign}). {advice}"


def _has_ulimit() -> bool:
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)
