"""The little that the satellite reads in a text by itself."""

import re

QUESTION_MARKS = "?\uff1f\u061f\u037e"  # Latin, East Asian, Arabic, Greek
STOP_WORDS = frozenset({"stop", "stopp", "stoppen", "halt", "arrête", "basta", "para", "pare", "стоп"})
FILLERS = frozenset({"it", "that", "please", "now", "okay", "ok", "the", "timer", "alarm", "talking", "bitte"})


def asks_a_question(reply: str) -> bool:
    """Whether its last sentence does, whatever quotes, brackets or emoji follow."""
    ending = re.search(rf"[\w.!{QUESTION_MARKS}](?=[^\w.!{QUESTION_MARKS}]*$)", reply[-200:].replace("?!", "?"))
    return ending is not None and ending[0] in QUESTION_MARKS


def is_stop(transcript: str) -> bool:
    """A plain "stop", and not a sentence that has the word in it."""
    words = set(re.findall(r"\w+", transcript.casefold()))
    return bool(words & STOP_WORDS) and words <= STOP_WORDS | FILLERS
