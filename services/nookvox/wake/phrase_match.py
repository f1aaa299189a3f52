"""Tells whether a transcript holds a wake word's phrase, however the speech-to-text model has spelt it."""

import re
import unicodedata
from difflib import SequenceMatcher

EXACT, NEAR, LOOSE = 1.0, 0.75, 0.6  # shares of the letters that agree
MAX_WORDS = 40  # two seconds hold far fewer


def holds_phrase(transcript: str, phrase: str, likeness: float = NEAR) -> bool:
    """Whether some words in a row of the transcript have the phrase's letters, with at least this likeness."""
    wanted, words = "".join(_words(phrase)), _words(transcript)[:MAX_WORDS]
    runs = ("".join(words[start:end]) for start in range(len(words)) for end in range(start + 1, len(words) + 1))
    # Chinese and Japanese have no spaces, so that the phrase is only a part of a "word".
    if not wanted.isascii() and wanted in "".join(words):
        return True
    return any(SequenceMatcher(None, wanted, run).ratio() >= likeness for run in runs if len(run) < 2 * len(wanted))


def _words(text: str) -> list[str]:
    """The words in lower case, without accents, apostrophes and doubled letters."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))
    words = re.findall(r"[^\W_]+", re.sub(r"['\u2019]", "", plain))
    return [re.sub(r"(.)\1+", r"\1", "okay" if word == "ok" else word) for word in words]
