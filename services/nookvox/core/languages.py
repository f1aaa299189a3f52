"""Language tags, as Home Assistant's sentences name them."""

from collections.abc import Iterable

# Where a speech-to-text engine's code or the bare language is not Home Assistant's.
OTHER_CODES = {"no": "nb", "iw": "he", "yue": "zh-HK", "zh": "zh-CN"}


def home_assistant_language(tag: str, languages: Iterable[str]) -> str:
    """The one of Home Assistant's `languages` that a tag such as en_US means; failing that, the bare language."""
    known = {name.lower(): name for name in languages}
    tag = tag.strip().lower().replace("_", "-")
    base = tag.partition("-")[0]
    return known.get(tag) or known.get(base) or OTHER_CODES.get(base, base)
