"""Lets a program that has no command line, such as an add-on, reword the messages that name flags and commands."""

from collections.abc import Callable

_reword: Callable[[str], str] = str


def set_rewording(reword: Callable[[str], str]) -> None:
    """Pass every error and log message of this process through `reword`. It may get its own result again."""
    global _reword
    _reword = reword


def reworded(message: str) -> str:
    """The message as this program's users should read it."""
    return _reword(message)
