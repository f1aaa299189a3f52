"""Finds the commands that a misheard transcript may have been."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from rapidfuzz.distance import Levenshtein

from nookvox.asr.home.formatting import format_like
from nookvox.asr.home.grammar import Grammar
from nookvox.asr.home.names import Home
from nookvox.asr.home.nearest import NearestSearch, NearMatch
from nookvox.asr.home.parser import Parser
from nookvox.asr.home.rescoring import Candidate
from nookvox.asr.home.sentences import Sentences, built_in
from nookvox.asr.home.templates import Part

MAX_TEXT_CHARS = 300
SEARCHED = 36  # near sentences that the search reads off
MAX_CANDIDATES = 4  # scoring each costs a tenth of a decode
MAX_ALTERNATIVES = 2
ALTERNATIVE_GAP = 2.5  # in log probability; a beam within this of the best is a real alternative
REWORDING_COST = 3
ALTERNATIVE_COST = 2
MAX_RANK_GAP = 10
MAX_CHANGED, MAX_CHANGED_IF_FREE = 0.45, 0.25  # shares of the sounds
ALWAYS_CHANGEABLE = 3
MIN_FIXED_SOUNDS = 8  # around a wildcard; fewer would fit almost anything
MIN_STEM = 4  # a shorter word counts only as a whole
# In other languages, a lost negation is noticed only where no other word takes its place.
NEGATIONS = re.compile(r"not|dont|never|no|nicht|nie|kein\w*|ne|pas|jamais|nunca|não|non|mai|niet|geen|inte|ikke|не")


class CommandMatcher:
    """One language's grammar, with its parser and its search for near sentences."""

    def __init__(self, language: str, own: Sequence[Sentences], home: Home) -> None:
        self.grammar = Grammar(language, [built_in(language), *own], home)
        self.parser = Parser(self.grammar)
        self._search = NearestSearch(self.grammar)
        self._normalizer = self.grammar.normalizer
        self._capitalises_nouns = language.partition("-")[0] in ("de", "lb")

    def candidates(
        self, text: str, beams: Sequence[tuple[str, float]] = (), *, is_free: bool = False
    ) -> list[Candidate]:
        """The sentences nearest to the text, or to another of the decoder's beams, that a repair may lead to.

        A text that `is_free` already fits a wildcard. It gives way only to a very similar sentence that has none.
        """
        heard = self._plain(text)
        ranked: dict[str, tuple[int, NearMatch]] = {}
        for seed in [heard, *([] if is_free else self._alternatives(heard, beams))]:
            for rank, plain, near in self._near(seed, is_free):
                rank += ALTERNATIVE_COST * (seed != heard)
                if plain in ranked and not self._opens(near):
                    ranked[plain] = (min(rank, ranked[plain][0]), ranked[plain][1])
                else:
                    ranked[plain] = (min(rank, ranked.get(plain, (rank,))[0]), near)
            if any(rank == 0 for rank, _ in ranked.values()):
                break
        # Other wordings of one command are worth less than other commands.
        earlier: Counter[object] = Counter()
        spread = []
        for rank, near in sorted(ranked.values(), key=lambda each: each[0]):
            spread.append((rank + REWORDING_COST * earlier[near.gist], near))
            earlier[near.gist] += 1
        best = sorted(spread, key=lambda each: each[0])[:MAX_CANDIDATES]
        return [self._candidate(text, near, not rank) for rank, near in best if rank <= best[0][0] + MAX_RANK_GAP]

    def _plain(self, text: str) -> str:
        return self.parser.without_skip_words(self._normalizer.plain(text))

    def _alternatives(self, heard: str, beams: Sequence[tuple[str, float]]) -> list[str]:
        """The decoder's other likely beams, in plain form. Those that are sentences come first."""
        best = max((score for _, score in beams), default=0)
        texts = [
            self._plain(text) for text, score in beams if best - score < ALTERNATIVE_GAP and len(text) < MAX_TEXT_CHARS
        ]
        others = [text for text in dict.fromkeys(texts) if text and text != heard]
        return sorted(others, key=lambda text: not self.parser.read(text).is_sentence)[:MAX_ALTERNATIVES]

    def _near(self, heard: str, is_free: bool) -> Iterator[tuple[int, str, NearMatch]]:
        """The sentences close enough to a text, each with its rank (lower is nearer) and its plain form."""
        normalizer = self._normalizer
        letters, sounds, values = normalizer.letters(heard), normalizer.sounds(heard), self._values(heard)
        for near in self._search.nearest(heard, SEARCHED, max(ALWAYS_CHANGEABLE, int(MAX_CHANGED * len(sounds)))):
            plain = normalizer.plain(near.text)
            distance = Levenshtein.distance(sounds, normalizer.sounds(plain))
            fixed = len(sounds) - len(normalizer.sounds(near.free))
            if near.free and (is_free or fixed < MIN_FIXED_SOUNDS):
                continue
            if (near.free or is_free) and distance > MAX_CHANGED_IF_FREE * fixed:
                continue
            if not plain:
                continue
            if normalizer.letters(plain) == letters:
                yield 0, plain, near
            elif not _swaps(values, self._values(plain)):
                yield distance + Levenshtein.distance(letters, normalizer.letters(plain)), plain, near

    def _values(self, plain: str) -> Counter[tuple[str, float]]:
        """The numbers, negations, "on" and "off" in a text, which a repair must not swap."""
        words = [word.strip() for word in self._normalizer.words(re.sub(r"(?<=\d)(?=[^\d./])", " ", plain))]
        numbers = [("number", value) for value in self._normalizer.numbers_in(words).values()]
        switches = [("switch", float(self.grammar.switch_words[w])) for w in words if w in self.grammar.switch_words]
        return Counter(numbers + switches + [("negation", 0) for word in words if NEGATIONS.fullmatch(word)])

    def _candidate(self, text: str, near: NearMatch, same_letters: bool) -> Candidate:
        heard, offered = self._plain(text), self._plain(near.text)
        words, letters = self._normalizer.words, self._normalizer.letters
        steps = SequenceMatcher(None, words(heard), words(offered), autojunk=False).get_opcodes()
        changes = [tag for tag, *_ in steps if tag != "equal"]
        before, after = self._values(heard), self._values(offered)
        is_risky = not same_letters and (
            "delete" in changes or bool(before - after) or any(kind == "number" for kind, _ in after - before)
        )
        things = (
            letters(self._normalizer.plain(name)) for part, name in near.content if part in (Part.NAME, Part.PLACE)
        )
        brings_name = any(thing not in letters(heard) for thing in things)
        sentence = unaided = near.text
        # The recogniser writes no space before a sign, and would hold one against the sentence.
        if (tight := re.sub(r"(?<=\d) (?=[%°])", "", sentence)) != sentence and self.parser.read(tight).is_sentence:
            sentence = unaided = tight
        for name in () if self._capitalises_nouns else filter(str.istitle, near.names):
            unaided = unaided.replace(name, name.lower())
        sentence, unaided = (format_like(each, text, self._normalizer, self._plain) for each in (sentence, unaided))
        opens = self._opens(near)
        return Candidate(
            sentence, unaided, near.names, near.gist, opens, is_risky, brings_name, len(changes), same_letters
        )

    def _opens(self, near: NearMatch) -> bool:
        if near.meaning.opens != "perhaps":
            return near.meaning.opens == "yes"
        space = " " * self._normalizer.is_spaced
        text = space + self._normalizer.plain(near.text) + space
        return any(space + stem + space * (len(stem) < MIN_STEM) in text for stem in self.grammar.opening_stems)


def _swaps(before: Counter[tuple[str, float]], after: Counter[tuple[str, float]]) -> bool:
    """Whether one value gives way to another of its kind. A value that is only found or lost is no swap."""
    return bool({kind for kind, _ in before - after} & {kind for kind, _ in after - before})
