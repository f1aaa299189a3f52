"""Gives freed memory back to the system."""

import ctypes

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it, and only glibc needs it


def release_freed_memory() -> None:
    """Return the heap's free pages. Without this, a process stays as large as it has ever been."""
    if _trim:
        _trim(0)
