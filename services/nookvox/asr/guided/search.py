"""A beam search for the sentences of the home that fit the audio best.

The decoder first reads the transcript that was heard, which sets the score to beat. Each step then adds one token to
each beam, and allows only tokens whose letters continue a sentence. A beam is dropped once it has lost too much
against the transcript, so speech that is no command ends the search within a few steps.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nookvox.asr.guided.automaton import Node, Walker, Wild
from nookvox.asr.guided.letters import token_letters

BEAMS = 12
# A wildcard copies the transcript at no loss, and would crowd out the other beams.
MAX_BEAMS_OF_KIND = {Wild.NO: BEAMS, Wild.AFTER_WORDS: 4, Wild.FROM_THE_START: 2}
BEAM_WIDTH = 14.0  # in log probability, behind the best beam
LETTER_BONUS = 0.4  # lets a beam that has spelt more of the speech compete with one that has spelt less
MAX_TRIED = 1500  # tokens in one step
MAX_RESULTS = 8
NO_LETTER, UNUSABLE = 256, 257  # in place of a token's first letter
_UNSPOKEN = re.compile(rb'["()\[\]{}<>*#_]')

Scores = NDArray[np.float32]
Tokens = tuple[int, ...]


class Decoder(Protocol):
    """A model's decoder on one clip, after its prompt."""

    def following(self, texts: Sequence[Tokens]) -> Sequence[tuple[Scores, float]]:
        """For each text's tokens: the log probability of each token that may follow, and of the text's end."""
        ...


class Vocabulary:
    """The letters of a model's text tokens."""

    def __init__(self, tokens: Sequence[bytes]) -> None:
        self.letters = [token_letters(token) for token in tokens]
        self.first_letters = np.array([each[0] if each else NO_LETTER for each in self.letters])
        self.first_letters[[bool(_UNSPOKEN.search(token)) for token in tokens]] = UNUSABLE
        self.lengths = np.array([len(each) for each in self.letters])


@dataclass(frozen=True)
class _Beam:
    tokens: Tokens
    letters: bytes
    node: Node
    score: float


def text_scores(decoder: Decoder, texts: Sequence[Tokens]) -> list[float]:
    """The log probability of each text, with its end."""
    beginnings = [text[:length] for text in texts for length in range(len(text) + 1)]
    following = dict(zip(beginnings, decoder.following(beginnings), strict=True))
    return [
        following[text][1] + sum(float(following[text[:at]][0][token]) for at, token in enumerate(text))
        for text in texts
    ]


def search(decoder: Decoder, vocabulary: Vocabulary, walker: Walker, floor: float) -> list[tuple[Tokens, float]]:
    """The best sentences whose log probability is above `floor`, each with that. The best comes first."""
    found: dict[bytes, tuple[Tokens, float]] = {}
    best_scores: dict[bytes, float] = {}  # of the letters that any beam has had
    beams = [_Beam((), b"", walker.start, 0.0)]
    while beams:
        following = decoder.following([beam.tokens for beam in beams])
        for beam, (_, end) in zip(beams, following, strict=True):
            if beam.node.is_end and beam.score + end > found.get(beam.letters, ((), floor))[1]:
                found[beam.letters] = beam.tokens, beam.score + end
                floor = max(floor, beam.score + end - BEAM_WIDTH)
        longer: dict[bytes, _Beam] = {}
        for beam in _continuations(beams, [scores for scores, _ in following], vocabulary, walker, floor):
            # A comma adds no letter, and so must not count against the beam that it follows.
            key = beam.letters + b"," * (not vocabulary.letters[beam.tokens[-1]])
            if sum(each.node.wild == beam.node.wild for each in longer.values()) >= MAX_BEAMS_OF_KIND[beam.node.wild]:
                continue
            if beam.score > best_scores.get(key, -np.inf):
                best_scores[key], longer[key] = beam.score, beam
            if len(longer) == BEAMS:
                break
        beams = list(longer.values())
    return sorted(found.values(), key=lambda each: -each[1])[:MAX_RESULTS]


def _continuations(
    beams: Sequence[_Beam], scores: Sequence[Scores], vocabulary: Vocabulary, walker: Walker, floor: float
) -> Iterator[_Beam]:
    """The beams with one more token that the grammar allows, the most promising first."""
    parents, tokens, ranks = [], [], []
    for index, (beam, row) in enumerate(zip(beams, scores, strict=True)):
        may_begin = np.zeros(UNUSABLE + 1, bool)
        may_begin[list(beam.node.positions)] = True
        may_begin[NO_LETTER] = True
        likely = np.flatnonzero(row > floor - beam.score)
        likely = likely[may_begin[vocabulary.first_letters[likely]]]
        parents.append(np.full(len(likely), index))
        tokens.append(likely)
        ranks.append(beam.score + row[likely] + LETTER_BONUS * (len(beam.letters) + vocabulary.lengths[likely]))
    all_ranks = np.concatenate(ranks)
    order = np.argsort(-all_ranks)[:MAX_TRIED]
    best_rank = None
    chosen = (np.concatenate(each)[order].tolist() for each in (parents, tokens, ranks))
    for index, token, rank in zip(*chosen, strict=True):
        if best_rank is not None and rank < best_rank - BEAM_WIDTH:
            return
        beam, letters = beams[index], vocabulary.letters[token]
        if node := walker.follow(beam.node, letters):
            best_rank = rank if best_rank is None else best_rank
            yield _Beam((*beam.tokens, token), beam.letters + letters, node, beam.score + float(scores[index][token]))
