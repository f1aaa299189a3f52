"""How the parts of one transcript go together."""

UNSPACED_LANGUAGES = ("zh", "ja", "yue")


def separator(language: str | None) -> str:
    return "" if language in UNSPACED_LANGUAGES else " "
