"""Tells from the words so far whether a command is whole, so that the service knows how long to wait for more."""

from nookvox.asr.contract import Completeness
from nookvox.asr.home.grammar import Grammar, Meaning
from nookvox.asr.home.parser import Parse, Parser, Words
from nookvox.asr.home.templates import Part

MIN_UNFINISHED_CHARS = 3  # where there are no spaces to count words by
MAX_ANSWER_WORDS = 3


class CompletenessJudge:
    """Looks at where a text ends in the grammar, and at what could follow from there."""

    def __init__(self, grammar: Grammar, parser: Parser) -> None:
        self._grammar = grammar
        self._parser = parser
        # For each state: the kinds of pieces that can come after it, and the meanings in which they end.
        self._ahead: list[frozenset[Part | Meaning]] = []
        shared: dict[frozenset[Part | Meaning], frozenset[Part | Meaning]] = {}
        for state, arcs in enumerate(grammar.arcs):
            own: list[Part | Meaning] = (
                [grammar.ends[state]] if state in grammar.ends else [each.part for each, _ in arcs]
            )
            ahead = frozenset(own).union(*(self._ahead[then] for _, then in arcs))
            self._ahead.append(shared.setdefault(ahead, ahead))

    def judge(self, words: Words, parse: Parse) -> Completeness:
        if parse.sentences:
            may_go_on = parse.sentences[0].wild_letters or self._can_change(parse)
            return Completeness.UNSURE if may_go_on or self._opens(words, parse) else Completeness.COMPLETE
        goes_on = words.letters and (parse.inside or any(not stop.wild for stop in parse.stops))
        return Completeness.UNFINISHED if goes_on and not self._may_answer(words.plain) else Completeness.UNSURE

    def _opens(self, words: Words, parse: Parse) -> bool:
        """Whether it unlocks or opens something. That is never hurried, since "in ten minutes" may follow."""
        return any(each.meaning and self._grammar.opens(words.plain, each.meaning) for each in parse.sentences)

    def _may_answer(self, plain: str) -> bool:
        """Whether the text could be the whole answer to a question, like "in the kitchen" or "five minutes"."""
        normalizer, is_name = self._grammar.normalizer, self._parser.is_name
        if not normalizer.is_spaced:
            return len(plain) < MIN_UNFINISHED_CHARS or is_name(plain)
        words = plain.split()
        ends_in_name = len(words) <= MAX_ANSWER_WORDS and any(is_name(" ".join(words[at:])) for at in range(len(words)))
        return len(words) == 1 or normalizer.number(words[0]) is not None or ends_in_name

    def _can_change(self, parse: Parse) -> bool:
        """Whether more words could change the command. "Right now" cannot, nor the room of a unique name."""
        meanings = {sentence.meaning for sentence in parse.sentences}
        intents = {meaning.intent for meaning in meanings if meaning}
        if any(choice.part != Part.WORDING for choice, _ in parse.inside):
            return True
        for position in [*parse.stops, *(position for _, position in parse.inside)]:
            for step in self._ahead[position.state]:
                if isinstance(step, Meaning):
                    if step.intent not in intents or not (position.named or step in meanings):
                        return True
                elif step != Part.WORDING and not (step == Part.PLACE and position.named):
                    return True
        return False
