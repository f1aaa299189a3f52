"""Judging transcripts, by the same rules for both sides."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import jiwer
from rapidfuzz.distance import Levenshtein
from unicode_rbnf import RbnfEngine

PERCENT = {"en": "percent", "de": "prozent", "es": "por ciento"}
# A digit does not say which form of "one" was spoken.
ONE = {"de": (r"\bein[se]?\b", "eins"), "es": (r"\bun[oa]?\b", "uno")}
LOOP_REPEATS = 3


@cache
def _speller(language: str) -> RbnfEngine | None:
    return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None


def normalise(text: str, language: str) -> str:
    """Lower-case words without punctuation, and with numbers spelled out."""
    text = unicodedata.normalize("NFKC", text).replace("%", f" {PERCENT.get(language, '')} ")
    if speller := _speller(language):
        text = re.sub(r"\d{1,12}", lambda number: f" {speller.format_number(int(number[0])).text} ", text)
    text = " ".join(re.findall(r"[^\W_]+", re.sub("['\u2019\u00ad]", "", text.casefold())))
    return re.sub(*ONE[language], text) if language in ONE else text


def word_errors(reference: str, heard: str, language: str) -> int:
    reference, heard = normalise(reference, language), normalise(heard, language)
    counts = jiwer.process_words(reference, heard)
    return counts.substitutions + counts.deletions + counts.insertions


def word_error_rate(clips: Iterable[tuple[str, str, str]]) -> float:
    """The word error rate in percent, over all words of (reference, heard, language)."""
    errors = words = 0
    for reference, heard, language in clips:
        errors += word_errors(reference, heard, language)
        words += len(normalise(reference, language).split())
    return 100 * errors / max(words, 1)


def character_error_rate(clips: Iterable[tuple[str, str, str]]) -> float:
    """The character error rate in percent, over all of (reference, heard, language). Spaces are not counted."""
    pairs = [[normalise(text, language).replace(" ", "") for text in texts] for *texts, language in clips]
    return 100 * sum(Levenshtein.distance(*pair) for pair in pairs) / max(sum(len(said) for said, _ in pairs), 1)


def dropped_words(reference: str, heard: str, language: str) -> int:
    return int(jiwer.process_words(normalise(reference, language), normalise(heard, language)).deletions)


def loops(reference: str, heard: str, language: str) -> bool:
    """Whether some words come three times in a row, or some letters six times, though they were not said so."""
    reference, heard = f" {normalise(reference, language)} ", f" {normalise(heard, language)} "
    patterns = (rf"((?: \S+)+?)\1{{{LOOP_REPEATS - 1}}}(?= )", rf"(\S+?)\1{{{2 * LOOP_REPEATS - 1}}}")
    return any(found[0] not in reference for pattern in patterns for found in re.finditer(pattern, heard))


def is_cut(first: str, second: str, heard: str, language: str) -> bool:
    """Whether a transcript of two joined clips is nearer to one of them than to both."""
    nearest = min(word_errors(half, heard, language) for half in (first, second))
    return nearest < word_errors(f"{first} {second}", heard, language)
