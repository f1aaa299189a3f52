"""Formats a sentence of the grammar like the transcript that it replaces."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher

from hassil.util import CJK_WHITESPACE

from nookvox.asr.home.normalizer import Normalizer

_FRAME = re.compile(r"([¿¡]*)(.*?)([.?!…。\uff1f\uff01]*)", re.DOTALL)


def format_like(sentence: str, heard: str, normalizer: Normalizer, essence: Callable[[str], str]) -> str:
    """The sentence with the capitals and punctuation of `heard`.

    Words that `essence` reduces to nothing, such as "please", stay in their place.
    """
    frame = _FRAME.fullmatch(heard)
    assert frame
    opening, body, closing = frame.groups()
    old = normalizer.words(body)
    new = normalizer.words(sentence if normalizer.is_spaced else CJK_WHITESPACE.sub("", sentence))

    matcher = SequenceMatcher(None, [*map(normalizer.plain, old)], [*map(normalizer.plain, new)], autojunk=False)
    words: list[str] = []
    for tag, start, stop, first, last in matcher.get_opcodes():
        if tag == "equal":
            # A name keeps its own capitals.
            pairs = zip(old[start:stop], new[first:last], strict=True)
            words += [theirs if ours.islower() or ours.strip().isdigit() else ours for theirs, ours in pairs]
            continue
        polite = range(stop, start - 1, -1)
        before = next(end for end in polite if not essence("".join(old[start:end])))
        after = next(begin for begin in range(before, stop + 1) if not essence("".join(old[begin:stop])))
        words += [*old[start:before], *new[first:last], *old[after:stop]]
    text = "".join(words).strip().rstrip(",")
    return opening + (text[:1].upper() if body[:1].isupper() else text[:1]) + text[1:] + closing
