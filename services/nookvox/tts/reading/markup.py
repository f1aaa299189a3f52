"""Take Markdown, HTML, SSML, emoji and the paths of URLs out of text as it streams in, in any language.

A mark is dropped where it stands, with no search for its partner, so words are never held back. Each token's pattern
also matches every beginning of that token. A match that stops short of the end of the text is therefore final, and
the result cannot depend on how the text arrived.
"""

import html
from collections.abc import Container

import regex

from nookvox.tts.reading.pauses import break_ms

BREAK = "\n"  # in the result: a heading, list item, table row or paragraph has ended
PAUSE = "\0"  # in the result: stands on both sides of a pause's milliseconds
MIN_WRAPPED_LINE = 60  # a shorter line was ended on purpose
LOOK_BEHIND = 4

_ADDRESS = r"""[^\s<>\[\]"|\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef]{0,2000}+"""
_TARGET = r"[^\s()\]]{0,2000}+"
_PICTURE = r"\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\u2500-\u27bf\u2b00-\u2bff\u2022"
_TOKEN = regex.compile(
    rf"""
      (?P<plain>[\p{{L}}\p{{N}}](?<![{_PICTURE}])|\n)
    | (?P<space>[^\S\n]|[\x00-\x1f\x7f\ud800-\udfff])
    | (?P<picture>[{_PICTURE}]\ufe0f?\u200d?)
    | (?P<invisible>[\ufe0e\ufe0f\u20e3\ufeff\u200b\u2060\xad\U000e0020-\U000e007f\p{{Bidi_Control}}])
    | (?P<marks>[*_~`]{{1,20}}+|\#{{1,6}}+)
    | (?P<opening>!\[?|\[(?:\[[^\[\]\n\x00]{{0,200}}+\]{{0,2}}|[ xX]\]?|\^\w{{0,20}}+\]?)?)
    | (?P<closing>\](?:\({_TARGET}(?:\({_TARGET}\)?{_TARGET}){{0,3}}+(?:\)|[ ](?:"[^"\n\]]{{0,200}}+(?:"\)?)?)?)?
        |\[\w{{0,20}}+\]?)?)
    | (?P<address>(?<=[a-zA-Z]):(?:/(?:/{_ADDRESS})?)?|(?<=\bwww)\.{_ADDRESS})
    | (?P<tag><(?:[/?]?(?:[a-zA-Z][a-zA-Z-]{{0,10}}+\d?(?:[\s/][^<>]{{0,200}}+)?>?)?))
    | (?P<entity>&\#?\w{{0,8}}+;?)
    | (?P<other>.)
    """,
    regex.VERBOSE | regex.DOTALL,
)
_LINE_START = regex.compile(r"[^\p{L}\n]{0,80}+(?:(?<=(?:```|~~~) ?|\d[.)] )[\w+#-]{0,20}+\r?)?")
_FENCE = regex.compile(r"[\s>]*(?:`{3,}|~{3,}) ?[\w+#-]*\s*")
_LEAD = regex.compile(
    r"[\s>]*(?P<block>#{1,6}\s+|(?:[-*+\u2013\u2022\u25e6]\s+)+|\|)?(?:[*_]*(?P<number>[0-9]{1,3})[.)][*_]*\s+)?"
)
_LINK_TARGET = regex.compile(r'\](?:\((?:[^\s()]|\([^\s()]*+\))*+(?: "[^"]*")?\)|\[\w*\])')
_HOST = regex.compile(r"(?:[^/?#@]*@)?([\w.-]*)")
_TAG = regex.compile(
    r"<(?P<pause>(?i:break))(?:[\s/][^>]*)?>"
    r"|<[/?]?(?:(?P<block>br|p|li|ul|ol|div|tr|h[1-6]|hr|table)|a|b|i|u|s|em|strong|code|pre|span|sub|sup|td|th|img"
    r"|xml|speak|(?i:break)|prosody|emphasis|say-as|phoneme|voice|lang|mark|audio)"
    r"(?:\s[^=>]*=[^>]*| ?/)?>"
)
_SCHEME = regex.compile(r"<?(?<![a-zA-Z])[a-zA-Z]{2,10}://(?:www\.)?([\w.-]*)>?|\bwww\.(?=\w)")
_CLOSE_UP = set(".,;:!?\u3002\uff0c\uff01\uff1f")
_SMILEY = regex.compile(r"(?<!\S)[:;]-?[()DP](?![^\s.,!?])")
_ARROW = regex.compile(r" (?:[\u2192\u21d2]|[-=]>)(?= )")


def tidy(piece: str) -> str:
    """Make the clean-ups that can wait until a piece is complete."""
    piece = _SCHEME.sub(lambda match: match[1] or "", piece)
    return _ARROW.sub(",", _SMILEY.sub("", piece))


class Markup:
    """Strips one reply's markup. It holds text back while that could still turn out to be a mark."""

    def __init__(self, after_an_ordinal: Container[str] = ()) -> None:
        """`after_an_ordinal` holds the lower-case words that show a line such as "1. Mai" to be no list item."""
        self._after_an_ordinal = after_an_ordinal
        self._text, self._at = "", 0
        self._plain: list[str] = []
        self._last = BREAK  # the last character of the result
        self._space = ""  # waits for the next word
        self._dropped = False  # whether anything has been taken out since the last character
        self._line_length = 0
        self._at_line_start = True
        self._in_block = self._in_fence = False
        self._next_numbers = {1}

    def add(self, text: str) -> str:
        kept = max(0, self._at - LOOK_BEHIND)
        self._text, self._at = self._text[kept:] + text, self._at - kept
        return self._read(ended=False)

    def finish(self) -> str:
        return self._read(ended=True) + BREAK * self._in_block

    def _read(self, ended: bool) -> str:
        while self._at < len(self._text):
            match = (_LINE_START if self._at_line_start else _TOKEN).match(self._text, self._at)
            assert match is not None
            following = self._text[match.end() : match.end() + 1]
            if not (following or ended or match.lastgroup == "plain"):
                break
            if self._at_line_start:
                self._at += self._begin_line(match[0], following)
            else:
                self._at += self._token(match.lastgroup, match[0], following)
        plain, self._plain = "".join(self._plain), []
        return plain

    def _begin_line(self, start: str, following: str) -> int:
        """Handle the marks at a line's start, and return how many characters that has used up."""
        self._at_line_start = False
        whole_line = following in ("\n", "")
        if whole_line and _FENCE.fullmatch(start):
            self._in_fence = not self._in_fence
            self._break()
            return len(start)
        lead = _LEAD.match(start)
        assert lead is not None
        length = lead.end()
        self._in_block = bool(lead["block"] or lead["number"] or self._in_fence)
        if lead["number"]:
            number, word = int(lead["number"]), start[length:].strip()
            if number in self._next_numbers and (word or not whole_line) and word.lower() not in self._after_an_ordinal:
                self._next_numbers.add(number + 1)
            else:
                length = lead.start("number")
                self._in_block &= word.lower() not in self._after_an_ordinal
        is_empty = whole_line and not any(map(str.isalnum, start))
        runs_on = self._line_length >= MIN_WRAPPED_LINE or (following.islower() and not any(map(str.isdigit, start)))
        if self._in_block or lead["number"] or is_empty or not runs_on:
            self._break()
        self._line_length = 0
        return len(start) if is_empty else length

    def _token(self, kind: str | None, token: str, following: str) -> int:
        previous = self._text[self._at - 1 : self._at]
        match kind:
            case "plain" if token == "\n":
                self._at_line_start, self._space = True, " "
                if self._in_block:
                    self._break()
            case "space":
                # Between digits, a space that does not break groups thousands.
                groups = token in "\xa0\u202f\u2009" and previous.isdigit() and following.isdigit()
                self._space = self._space or ("\xa0" if groups else " ")
            case "picture":
                self._space, self._dropped = self._space or " ", True
            case "invisible":
                pass
            case "marks":
                self._marks(previous, token, following)
            case "opening" if token.startswith("[[") and token.endswith("]]"):
                self._write(token)  # eSpeak's notation for phonemes
            case "opening" if token != "!":
                self._dropped = True
                return len(token) if token.endswith("]") and not token.startswith("[[") and following != "(" else 1
            case "closing":
                self._dropped = True
                target = _LINK_TARGET.match(token)
                return target.end() if target else 1
            case "address" if token.startswith(("://", ".")):
                lead = "." if token[0] == "." else "://"
                address = token[len(lead) :].rstrip(".,;:!?)*_~`'\u2019\u201d")
                host = _HOST.match(address)
                self._write(lead + (host[1] if host else ""))
                return len(lead + address)
            case "tag" if tag := _TAG.fullmatch(token):
                self._dropped = True
                if tag["block"]:
                    self._break()
                elif tag["pause"]:
                    self._pause(break_ms(token))
                elif token.startswith("</t"):
                    self._next_cell()
            case "entity" if token.endswith(";") and len(character := html.unescape(token)) == 1:
                if character.isspace() or _TOKEN.match(character).lastgroup == "picture":  # type: ignore[union-attr]
                    self._space = " "
                else:
                    self._write(character)
            case "other" if token == "|":
                self._in_block = True
                self._next_cell()
            case "other" if token == "\\" and not following.isalnum():
                pass
            case _:
                self._write(token[0])
                return 1
        return len(token)

    def _marks(self, previous: str, marks: str, following: str) -> None:
        apart = previous.isspace() and following.isspace()
        in_a_sum = (previous.isdigit() or previous == ")") and (following.isdigit() or following == "(")
        if marks == "*" and (in_a_sum or (apart and self._last.isalnum())):
            self._write(marks)
        elif marks == "**" and previous.isdigit() and following.isdigit():
            self._write("^")
        elif (marks == "~" and not following.isalpha()) or (marks == "#" and (previous + following).strip()):
            self._write(marks)
        elif marks.strip("_") or not (previous.isalnum() and following.isalnum()):
            self._dropped = True
        else:
            self._space = " "  # living_room

    def _next_cell(self) -> None:
        self._dropped = True
        if self._last not in ",.!?:;" + BREAK:
            self._space = ", "
        elif self._last != BREAK:
            self._space = " "

    def _write(self, text: str) -> None:
        if self._last != BREAK and not (self._dropped and text in _CLOSE_UP):
            self._plain.append(self._space)
        self._plain.append(text)
        self._line_length += len(self._space + text)
        self._last, self._space, self._dropped = text[-1], "", False

    def _pause(self, length_ms: int) -> None:
        if length_ms:
            self._plain.append(f"{PAUSE}{length_ms}{PAUSE}")
        self._space = self._space or " "

    def _break(self) -> None:
        if self._last != BREAK:
            self._plain.append(BREAK)
        self._last, self._space = BREAK, ""
