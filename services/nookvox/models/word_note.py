"""The note in a wake word model that nookvox has trained: JSON in the file's description, which other programs skip."""

import hashlib
import struct
import unicodedata
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, Field

MAX_PHRASE_CHARACTERS = 60
MAX_TRAINED_BYTES = 2 * 1024 * 1024
DESCRIPTION_FIELD = 10  # its place in the table `Model` of TensorFlow Lite's schema


class WordNote(BaseModel, frozen=True):
    """What a model was trained to hear. Later versions may add fields, and keep these."""

    nookvox: int  # the version of this format, now 1
    phrase: str = Field(min_length=1, max_length=MAX_PHRASE_CHARACTERS)
    language: str = Field(max_length=20)
    sounds_like: str | None = Field(default=None, max_length=MAX_PHRASE_CHARACTERS)


def note_in(model: bytes) -> WordNote | None:
    """The model's note, or None if it has none."""
    from flatbuffers.table import Table  # the tflite package would cost every service several megabytes

    try:
        table = Table(model, int.from_bytes(model[:4], "little"))
        return WordNote.model_validate_json(table.String(table.Pos + table.Offset(DESCRIPTION_FIELD)))
    except (struct.error, ValueError, TypeError):
        return None


def read_note(path: Path) -> WordNote | None:
    return _facts(path)[0]


def checksum_of(path: Path) -> str | None:
    """The SHA-256 of a trained model's file."""
    return _facts(path)[1]


def _facts(path: Path) -> tuple[WordNote | None, str | None]:
    """The words are listed often, so a file is read again only when it has changed."""
    with suppress(OSError):
        status = path.stat()
        if path.is_file() and status.st_size <= MAX_TRAINED_BYTES:
            return _read(path, status.st_mtime_ns, status.st_size)
    return None, None


@lru_cache(maxsize=256)
def _read(path: Path, modified_ns: int, size_bytes: int) -> tuple[WordNote | None, str]:
    model = path.read_bytes()
    return note_in(model), hashlib.sha256(model).hexdigest()


def name_for(phrase: str) -> str:
    """A trained word's name, such as hey_computer. It has only letters, digits and underscores, and names its file."""
    return "_".join(words_of(phrase)).lower()


def words_of(text: str, apostrophe: str = "") -> list[str]:
    """The text's runs of letters, their marks and digits. An apostrophe inside a word becomes `apostrophe`."""
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    kept = "".join(each if unicodedata.category(each)[0] in "LMN" or each == "'" else " " for each in text)
    return [word.strip("'").replace("'", apostrophe) for word in kept.split() if word.strip("'")]
