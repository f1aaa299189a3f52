"""From the language tags that clients send to Whisper's codes."""

import re
from collections.abc import Collection

from nookvox.core.errors import RequestError

WHISPER_SPELLINGS = {"nb": "no", "jv": "jw", "iw": "he", "fil": "tl"}


def whisper_language(tag: str, known: Collection[str]) -> str | None:
    """None means that the model is to detect it."""
    code = re.split(r"[-_]", tag.strip().lower())[0]
    if code in ("", "auto"):
        return None
    code = WHISPER_SPELLINGS.get(code, code)
    if code not in known:
        raise RequestError(f'the model does not know the language "{tag[:40]}". It knows: {", ".join(sorted(known))}.')
    return code
