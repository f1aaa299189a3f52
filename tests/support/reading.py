"""Runs text through the reader, to show what a voice would be given to say."""

from nookvox.tts.reading.pronunciations import Pronunciations
from nookvox.tts.reading.reader import Reader, conventions


def reader(language="en_US", pronunciations=None):
    return Reader(conventions(language), Pronunciations(pronunciations or {}))


def pieces(chunks, language="en_US", pronunciations=None):
    """The spoken pieces of a whole text, or of a list of its chunks."""
    one = reader(language, pronunciations)
    return [
        piece for chunk in ([chunks] if isinstance(chunks, str) else chunks) for piece in one.add(chunk)
    ] + one.finish()


def spoken(chunks, language="en_US", pronunciations=None):
    """The pieces on one line. A pause shows as (500 ms)."""
    found = pieces(chunks, language, pronunciations)
    return " | ".join(piece if isinstance(piece, str) else f"({piece.length_ms} ms)" for piece in found)
