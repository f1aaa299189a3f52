"""Rules for digits that name something and count nothing: network addresses, versions, phone numbers and 24/7."""

import re

from nookvox.tts.reading.rules.language import Language, Match, Rule, before
from nookvox.tts.reading.rules.numerals import END, START

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_PHONE = (
    r"\+\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){6,12}"  # +49 30 123456
    r"|(?:1[ -])?(?:\(\d{3}\)\s?|\d{3}-)\d{3}-\d{4}|\d{3}\.\d{3}\.\d{4}"  # (555) 123-4567
    r"|(?:1 )?[2-9]\d\d \d{3} \d{4}|1[38]00[ -]\d{3}[ -]\d{3}"  # 555 123 4567, 1300 555 019
    r"|\d{3}-(?!\d\d00|\d\d50)\d{4}"  # 555-1234, but not the range 500-1000
    r"|(?:0\d{1,4}|\(0\d{1,4}\))(?:[ /-]?\d){6,10}|0\d(?:\.\d\d){4}"  # 030 123456
)
_CALL = r"call|dial|wähle|Notruf|bel"
# Other digits are a phone number only where the words before them say so.
_MAYBE_PHONE = r"\d{2,5}(?:[ -]\d{2,4}){2,4}|\d(?:[ -]?\d){6,12}"
_BEFORE_A_PHONE = re.compile(
    rf"(?i)\b(?:{_CALL}|ring|(?:tele)?phone|tel|fax|hotline|telefo+n\w*|rufe?|rufnummer|appele[rz]|appelle|téléphone"
    r"|llam[ae]r?|teléfono)\b(?:\W+[^\W\d]+){0,3}\W+$"
)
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
            (rf"{START}(?<!\d[ -])(?:{_MAYBE_PHONE})(?!\w|\s?[%°€$]|[ -]\d){END}", self._phone_in_context),
            (rf"{START}(?<!/)24[/x]7(?:[/x]365)?(?![\w/]){END}", lambda match: self._parts(match[0])),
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

    def _parts(self, written: str) -> str:
        return " ".join(map(self._language.padded, re.findall(r"\d+", written)))

    def _phone_in_context(self, match: Match) -> str | None:
        is_an_amount = match[0].endswith("000")
        return self._phone(match) if _BEFORE_A_PHONE.search(before(match)) and not is_an_amount else None

    def _phone(self, match: Match) -> str:
        language = self._language
        groups = (
            language.padded(group) if language.code == "fr" and len(group) == 2 else language.digits(group)
            for group in re.findall(r"\d+", match[0])
        )
        return f"{language.wording.signs['+']} " * match[0].startswith("+") + ", ".join(groups)
