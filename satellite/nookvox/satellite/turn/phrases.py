"""Simple tests of a text: whether a reply is a question, and whether a transcript means "stop"."""

import re

QUESTION_MARKS = "?\uff1f\u061f\u037e"  # Latin, East Asian, Arabic, Greek
STOP_WORDS = frozenset({"stop", "stopp", "stoppen", "halt", "arrête", "basta", "para", "pare", "стоп"})
FILLERS = frozenset({"it", "that", "please", "now", "okay", "ok", "the", "timer", "alarm", "talking", "bitte"})
# English ways to end a ring that are not among Home Assistant's sentences, but that a language model would act on.
DISMISS_WORDS = frozenset({"cancel", "delete", "clear", "dismiss", "silence", "end", "off"})
DISMISS_FILLERS = frozenset({"turn", "switch", "shut", "my", "this", "a", "can", "could", "you", "thanks", "thank"})


def asks_a_question(reply: str) -> bool:
    """Whether the reply's last sentence is a question, whatever quotes, brackets or emoji follow."""
    ending = re.search(rf"[\w.!{QUESTION_MARKS}](?=[^\w.!{QUESTION_MARKS}]*$)", reply[-200:].replace("?!", "?"))
    return ending is not None and ending[0] in QUESTION_MARKS


def is_stop(transcript: str) -> bool:
    """Whether it is a plain "stop", and not a sentence that has the word in it."""
    return _says_only(transcript, STOP_WORDS, FILLERS)


def dismisses_ring(transcript: str) -> bool:
    """Whether, said while a timer rings, it asks for no more than an end to the ringing."""
    return _says_only(transcript, STOP_WORDS | DISMISS_WORDS, FILLERS | DISMISS_FILLERS)


def _says_only(transcript: str, keywords: frozenset[str], fillers: frozenset[str]) -> bool:
    words = set(re.findall(r"\w+", transcript.casefold()))
    return bool(words & keywords) and words <= keywords | fillers
