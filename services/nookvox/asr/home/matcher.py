"""Matches texts against one language's grammar: a transcript as it was heard, and the sentences that a search found."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from nookvox.asr.contract import Completeness, Findings
from nookvox.asr.home.changes import ChangeFinder
from nookvox.asr.home.compiler import compile_automaton
from nookvox.asr.home.completeness import CompletenessJudge
from nookvox.asr.home.decision import Offer, choose, loss_of
from nookvox.asr.home.grammar import Grammar
from nookvox.asr.home.names import Home
from nookvox.asr.home.parser import Parser, Sentence, Words
from nookvox.asr.home.recognizer import Command, Recognizer, as_matched
from nookvox.asr.home.sentences import Sentences, built_in
from nookvox.asr.home.templates import Part

SIMILAR = 85  # of 100: one letter in seven may differ
SPELLINGS_TRIED = 3


@dataclass(frozen=True)
class Reading:
    """What the grammar makes of a transcript's letters."""

    sentence: Sentence | None  # the one with the same letters, if there is one
    completeness: Completeness
    needs_search: bool


class CommandMatcher:
    """One language's grammar, with its parser, its automaton for the search, and hassil to check the results."""

    def __init__(self, language: str, own: Sequence[Sentences], home: Home) -> None:
        self.grammar = Grammar(language, [built_in(language), *own], home)
        self.automaton = compile_automaton(self.grammar).packed()
        self.command = lru_cache(maxsize=256)(Recognizer(language, own, home, self.grammar.left_out).command)
        self.command("1")  # hassil parses its templates when it is first asked
        self._parser = Parser(self.grammar)
        self._judge = CompletenessJudge(self.grammar, self._parser)

    def read(self, text: str) -> Reading:
        words = Words(text, self.grammar.normalizer)
        parse = self._parser.parse(words)
        sentence = next(iter(parse.sentences), None)
        if sentence and self._makes_opening(text, sentence):
            sentence = None  # "Dé, verrouille" has the letters of "déverrouille", so the audio has to decide
        needs_search = self._hides_command(sentence, words) if sentence else bool(words.letters)
        return Reading(sentence, self._judge.judge(words, parse), needs_search)

    def respelt(self, text: str, sentence: Sentence) -> str:
        """A text that has the letters of a sentence, in a spelling that Home Assistant matches."""
        if as_matched(sentence.text) == as_matched(text):
            return text
        parts = {piece.part for piece in sentence.pieces}
        # A command stays, unless its words spell a name that hassil missed: "garage deur" for the Garagedeur.
        if (heard := self.command(text)) and (heard.name_said or Part.NUMBER in parts or Part.NAME not in parts):
            return text
        return text if self._checked(sentence) in (None, heard) else written_like(sentence.text, text)

    def replacement(self, heard: str, reading: Reading, findings: Findings) -> str | None:
        """The sentence among the findings that should replace the transcript, if one should."""
        offers = self._offers(heard, findings)
        if reading.sentence:
            offers = (offer for offer in offers if not offer.has_wildcard)
        chosen = choose(offers, -findings.free_score, findings.foreign)
        return written_like(chosen.text, heard) if chosen else None

    def _offers(self, heard: str, findings: Findings) -> Iterator[Offer]:
        changes = ChangeFinder(self.grammar, heard)
        losses = ((loss_of(each, findings.free_score), each.text, each.prior) for each in findings.sentences)
        for loss, text, prior in sorted(losses):
            for sentence in self._parser.parse(Words(text, self.grammar.normalizer)).sentences[:SPELLINGS_TRIED]:
                if sentence.meaning and (command := self._checked(sentence)):
                    change = changes.change_to(sentence.text, sentence.meaning)
                    bias = findings.free_prior - prior
                    yield Offer(sentence.text, command, loss, bias, sentence.wild_letters > 0, change)
                    break

    def _checked(self, sentence: Sentence) -> Command | None:
        """What hassil makes of a sentence, if it finds the same entity. It reads "Lamp 20%" as Lamp 2 at 0%."""
        command = self.command(sentence.text)
        names = [as_matched(piece.written) for piece in sentence.pieces if piece.part == Part.NAME]
        return None if command and command.name_said and names and command.name_said not in names else command

    def _makes_opening(self, text: str, sentence: Sentence) -> bool:
        """Whether the spelling alone would turn a text into an opening."""
        if not sentence.meaning or as_matched(sentence.text) == as_matched(text):
            return False
        change = ChangeFinder(self.grammar, text).change_to(sentence.text, sentence.meaning)
        return change.makes_opening and self.command(text) != self.command(sentence.text)

    def _hides_command(self, sentence: Sentence, words: Words) -> bool:
        """Whether a wildcard may hide a misheard command: it holds most of the text, in the grammar's words."""
        if 2 * sentence.wild_letters <= len(words.letters):
            return False
        wild = " ".join(piece.written for piece in sentence.pieces if piece.part == Part.WILDCARD)
        each = Words(wild, self.grammar.normalizer).each
        familiar = [word for word in each if extractOne(word, self.grammar.words, scorer=ratio, score_cutoff=SIMILAR)]
        return 2 * len(familiar) > len(each)


def written_like(sentence: str, heard: str) -> str:
    """A sentence with the first capital and the closing mark of the transcript that it replaces."""
    first = next(filter(str.isalpha, heard), "")
    closing = re.search(r"[.?!。？！؟]$", heard.strip())  # noqa: RUF001
    capital = sentence[:1].upper() if first.isupper() and len(sentence[:1].upper()) == 1 else sentence[:1]
    return capital + sentence[1:] + (closing[0] if closing and sentence[-1:] not in ".?!" else "")
