"""The words of a language that a repair must not exchange: opposites, as Home Assistant has them, and units."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from babel import Locale, UnknownLocaleError
from babel.units import format_unit

from nookvox.asr.home.names import Home
from nookvox.asr.home.normalizer import Normalizer
from nookvox.asr.home.sentences import Block, Sentences
from nookvox.asr.home.templates import Choice, Node, Part, TemplateExpander

MIN_STEM = 4  # a shorter word for opening counts only as a whole
ON, OFF = "HassTurnOn", "HassTurnOff"
OPENS = {ON: {"cover", "valve"}, OFF: {"lock"}}
CLOSES = {OFF: {"cover", "valve"}, ON: {"lock"}}
TIME_UNITS = ("duration-hour", "duration-minute", "duration-second")


class KeyWords:
    """Each set holds the words that the sentences for one thing have, and those for its alternatives lack."""

    def __init__(self, built_in: Sentences, normalizer: Normalizer) -> None:
        self._built_in = built_in
        self._normalizer = normalizer
        nameless = [{"name": "-", "domain": domain} for domain in ("cover", "lock", "light")]
        self._expander = TemplateExpander(built_in, Home.model_validate({"entities": nameless}))
        self._opening = self._of_commands(OPENS) - self._of_commands(CLOSES)
        self.switches = self._switches()
        on_off = [
            [self._of_commands({intent: {domain}}) for intent in (ON, OFF)] for domain in ("cover", "lock", "light")
        ]
        # Within each group, a word of one set never gives way to a word of another.
        self.alternatives = [_distinct(sets) for sets in (*on_off, [self._of_unit(unit) for unit in TIME_UNITS])]

    def says_open(self, plain: str) -> bool:
        space = " " * self._normalizer.is_spaced
        text = space + plain + space
        return any(space + stem + space * (len(stem) < MIN_STEM) in text for stem in self._opening)

    def _switches(self) -> dict[str, bool]:
        """The words for "on" and "off", each with whether it means on."""
        words = {"on": True, "off": False} if self._normalizer.spell(1)[0] == "one" else {}
        states = self._built_in.lists.get("on_off_states")
        for value in states.values if states else ():
            shape = self._expander.shape(value.template, Block(sentences=[]))
            if isinstance(shape, Choice) and shape.part == Part.WORDING:
                words |= {self._normalizer.plain(text): value.out == "on" for text in shape.texts}
        return words

    def _of_commands(self, domains: Mapping[str, set[str]]) -> set[str]:
        """The words of the sentences whose intent is about one of the domains that are given for it."""
        blocks = [block for intent, block in self._built_in.blocks() if block.domains & domains.get(intent, set())]
        shapes = [self._expander.shape(template, block) for block in blocks for template in block.sentences]
        return self._words(text for choice in _choices(shapes) for text in choice.texts)

    def _of_unit(self, unit: str) -> set[str]:
        """The name of a unit, in the singular and its plurals."""
        with suppress(UnknownLocaleError, ValueError):
            locale = Locale.parse(self._normalizer.language.partition("-")[0])
            return self._words(format_unit(count, unit, locale=locale) for count in (1, 2, 5))
        return set()

    def _words(self, texts: Iterable[str]) -> set[str]:
        return {word for text in texts for word in self._normalizer.plain(text).split()}


def _choices(waiting: list[Node | None]) -> Iterator[Choice]:
    seen = set()
    while waiting:
        if (shape := waiting.pop()) and shape not in seen:
            seen.add(shape)
            if isinstance(shape, Choice):
                yield shape
            else:
                waiting += shape.items


def _distinct(sets: list[set[str]]) -> list[set[str]]:
    return [each.difference(*(other for other in sets if other is not each)) for each in sets]
