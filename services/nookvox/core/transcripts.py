"""The rule for joining the parts of one transcript."""

UNSPACED_LANGUAGES = ("zh", "ja", "yue")


def separator(language: str | None) -> str:
    """The text between two parts: a space, except in languages that are written without spaces."""
    return "" if language in UNSPACED_LANGUAGES else " "
