"""Takes a language model's reasoning, such as <think>...</think>, out of text as it streams in."""

import regex

_NAME = r"(?:[a-z]{1,12}:)?(?P<name>think(?:ing)?|thoughts?|reasoning)"
# In square brackets only capitals count, since [think](...) is a link. In backticks a tag is only being mentioned.
_TAG = regex.compile(
    rf"(?<!`)(?i:<(?P<closes>/)?{_NAME}(?:\s[^<>\[]{{0,200}}?)?(?P<empty>/)?>)|\[(?P<closes>/)?(?P<name>THINK)\]"
)


class ReasoningFilter:
    """Strips one reply's reasoning. If a tag is never closed, the rest of the reply is reasoning."""

    def __init__(self) -> None:
        self._last = " "  # the character before what is held
        self._held = ""  # could still turn out to be a tag
        self._open: list[str] = []  # the tags' names, the outermost first

    def add(self, text: str) -> str:
        if not (self._held or "<" in text or "[" in text):
            self._last = text[-1:] or self._last
            return "" if self._open else text
        text, at, kept = self._last + self._held + text, 1, []
        while (tag := _TAG.search(text, at, partial=True)) and not tag.partial:
            if not self._open:
                kept += [text[at : tag.start()], " "]
            self._follow(tag)
            at = tag.end()
        end = tag.start() if tag else len(text)
        self._last, self._held = text[end - 1], text[end:]
        return "".join(kept) + ("" if self._open else text[at:end])

    def finish(self) -> str:
        return "" if self._open else self._held

    def _follow(self, tag: regex.Match[str]) -> None:
        name = tag["name"].lower()
        if tag["closes"]:
            # Models sometimes close a tag by another name. That ends the reasoning, so that the answer is not lost.
            del self._open[self._open.index(name) if name in self._open else 0 :]
        elif name not in self._open and not tag["empty"]:
            self._open.append(name)
