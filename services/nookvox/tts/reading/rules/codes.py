"""Rules for digits that name something and count nothing: network addresses, versions and phone numbers."""

import re

from nookvox.tts.reading.rules.language import END, START, Language, Match, Rule

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_PHONE = (
    r"\+\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){6,12}"  # +49 30 123456
    r"|(?:1[ -])?(?:\(\d{3}\)\s?|\d{3}-)\d{3}-\d{4}|\d{3}\.\d{3}\.\d{4}"  # (555) 123-4567
    r"|\d{3}-(?!\d\d00|\d\d50)\d{4}"  # 555-1234, but not the range 500-1000
    r"|(?:0\d{1,4}|\(0\d{1,4}\))(?:[ /-]?\d){6,10}|0\d(?:\.\d\d){4}"  # 030 123456
)
_CALL = r"call|dial|wähle|Notruf|bel"
_VERSION = r"[Vv]ersi(?:on|ón|e)|[Ff]irmware|Python|Android|iOS"


class Codes:
    """One language's rules for addresses, versions and phone numbers."""

    def __init__(self, language: Language) -> None:
        self._language = language

    def rules(self) -> list[Rule]:
        language = self._language
        return [
            (rf"{START}((?:{_OCTET}\.){{3}}{_OCTET})(?::(\d{{1,5}}))?{END}", self._address),
            (rf"{START}(?<!\d[ -])(?:{_PHONE})(?![\w%°]|-\d){END}", self._phone),
            (rf"\b((?i:{_CALL})\s)(911|999|11[0-2]|000)\b{END}", lambda match: match[1] + language.digits(match[2])),
            (rf"\b(v|(?:{_VERSION})\s)(\d+(?:\.\d+)+)", lambda match: f"{match[1].strip()} {self._version(match[2])}"),
            (
                rf"{START}(?![1-9]\d{{0,2}}(?:\.\d{{3}})+(?![.]?\d))\d+(?:\.\d+){{2,}}",
                lambda match: self._version(match[0]),
            ),
        ]

    def _address(self, match: Match) -> str:
        words = f" {self._language.wording.dot} ".join(map(self._language.padded, match[1].split(".")))
        return f"{words}, port {self._language.digits(match[2])}" if match[2] else words

    def _version(self, written: str) -> str:
        return f" {self._language.wording.point} ".join(map(self._language.padded, written.split(".")))

    def _phone(self, match: Match) -> str:
        language = self._language
        groups = (
            language.padded(group) if language.code == "fr" and len(group) == 2 else language.digits(group)
            for group in re.findall(r"\d+", match[0])
        )
        return f"{language.wording.signs['+']} " * match[0].startswith("+") + ", ".join(groups)
