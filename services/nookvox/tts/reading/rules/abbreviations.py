"""Rules for dots that end no sentence. eSpeak ends one at every dot before a capital or a digit, as in "Dr. Lee"."""

import re
from collections.abc import Callable

from nookvox.tts.reading.rules.language import Language, Match, Rule

_TITLE = re.compile(r"\b(Dr|Prof|Mr|Mrs|Ms)\.(?=\s\w)")
_ENGLISH_OPENERS = (
    "A|An|The|It|Its|I|You|Your|We|They|He|She|This|That|There|Then|If|In|Is|Do|Would|What|But|And|So|Let"
)
_INNER_DOT = rf"(?:\.(?!$|\s(?:{_ENGLISH_OPENERS})\b))?"  # one that does not end the sentence too
_IN_CONTEXT = {
    "en": {
        r"(?:\bNo\.\s?|(?<!\S)#)(?=\d+\b)": "number",
        r"\bProf\b(?=\s[A-Z])": "Professor",
        r"\bMs(?=\s[A-Z])": "Miz",
        r"\bMt\.(?=\s[A-Z])": "Mount",
        rf"\bJn?r\b{_INNER_DOT}": "Junior",
        rf"(?<=[a-z,] )Sn?r\b(?!\.?\s(?!(?:{_ENGLISH_OPENERS})\b)[A-Z]){_INNER_DOT}": "Senior",
        rf"\bSt\.(?=\s(?!(?:{_ENGLISH_OPENERS})\b)[A-Z])": "Saint",
    },
    "de": {
        r"\bDr(?=\s[A-Z])": "Doktor",
        r"\bProf(?=\s[A-Z])": "Professor",
        r"\busw(?=\.)": "und so weiter",
        r"\bSt\.(?=\s[A-Z])": "Sankt",
    },
    "fr": {r"\bDr(?=\s[A-Z])": "docteur", r"\b[Nn][°º](?=\s?\d)": "numéro", r"(?<!\d\s)\bM\.(?=\s[A-ZÉ])": "monsieur"},
    "es": {r"\bDr(?=\s[A-Z])": "doctor", r"\b[Nn]\.?[°º](?=\s?\d)": "número"},
}


def without_title_dots(text: str) -> str:
    """The text without the dots of titles, in any language."""
    return _TITLE.sub(r"\1", text)


def _key(abbreviation: str) -> str:
    return "".join(abbreviation.lower().split())


class Abbreviations:
    """One language's rules for abbreviations."""

    def __init__(self, language: Language) -> None:
        self._language = language
        written = language.wording.abbreviations
        self._meanings = {_key(short): long for short, long in written.items()}
        shorts = "|".join(f"[{short[0]}{short[0].upper()}]{re.escape(short[1:])}" for short in written)
        self._pattern = rf"(?<![\w.])(?:{shorts})".replace("\\ ", r"\s?")

    def unfinished(self) -> list[str]:
        """Patterns for the splitter, which sees only the "z. B" of "z. B."."""
        halves = (short.split() for short in self._language.wording.abbreviations if " " in short)
        scales = (re.escape(scale) for scale in self._language.wording.scales if "." in scale)
        return [self._pattern, *scales, *(rf"(?i:\b{re.escape(first)}(?= {second[0]}))" for first, second in halves)]

    def rules(self) -> list[Rule]:
        in_context = _IN_CONTEXT.get(self._language.code, {})
        return [
            (self._pattern, lambda match: self._meanings[_key(match[0])]),
            *((pattern, _always(words)) for pattern, words in in_context.items()),
        ]

    def late_rules(self) -> list[Rule]:
        """Rules for the dots that are left when units and times have taken theirs."""
        if self._language.code == "en":
            initials = rf"(?<!\S)(?:[A-Z]\.)*[A-Z]\.(?=\s(?!(?:{_ENGLISH_OPENERS})\b(?!\.))[A-Z])"
            return [(initials, lambda match: match[0].replace(".", ""))]
        # In these, eSpeak passes over the dot in example.com.
        silent = self._language.code in ("de", "fr")
        return [(r"(?<=\w[a-z])\.(?=[a-z]{2})", _always(self._language.wording.dot))] if silent else []


def _always(words: str) -> Callable[[Match], str]:
    return lambda _: words
