"""The guided search, with a made-up decoder whose best sentence can be found by trying them all."""

import random
from itertools import product

import numpy as np
import pytest

from nookvox.asr.guided.automaton import WILDCARD, Automaton, Walker
from nookvox.asr.guided.search import Vocabulary, search, text_scores

TOKENS = [b" on", b" of", b"f", b" Lamp", b" la", b"mp", b" caf", b"\xc3", b"\xa9", b"e", b" play", b" jazz", b" (off"]
VOCABULARY = Vocabulary(TOKENS)
THINGS, STATES = (b"cafe", b"lamp"), (b"off", b"on")
# (cafe|lamp) (off|on), or play {anything}
AUTOMATON = Automaton(
    arcs=[(), ((2, 0),), ((WILDCARD, 0),), ((1, 1), (3, 2))],
    spellings=[(), THINGS, STATES, (b"play",)],
    start=3,
    ends=frozenset([0]),
)


class Decoder:
    """What follows a text is random, and depends on its letters alone. It much prefers a text that it is given."""

    def __init__(self, seed, preferred=()):
        self._seed, self._preferred = seed, preferred

    def following(self, texts):
        return [self._after(text) for text in texts]

    def _after(self, text):
        chance = random.Random(f"{self._seed} {letters(text)}")
        weights = np.array([chance.uniform(0.2, 1) for _ in range(len(TOKENS) + 1)])
        if self._preferred and text == self._preferred[: len(text)]:
            weights[(*self._preferred, -1)[len(text)]] = 1000
        scores = np.log(weights / weights.sum())
        return scores[:-1], scores[-1]


def letters(tokens):
    return b"".join(VOCABULARY.letters[token] for token in tokens)


def found(decoder, heard=(), floor=-40):
    return search(decoder, VOCABULARY, Walker(Automaton.unpacked(AUTOMATON.packed()), heard), floor)


@pytest.mark.parametrize("seed", range(10))
def test_it_finds_each_sentence_with_its_best_tokens_and_nothing_else(seed):
    decoder, best = Decoder(seed), {}
    sentences = {thing + state for thing in THINGS for state in STATES}
    texts = [each for length in (2, 3, 4) for each in product(range(len(TOKENS) - 1), repeat=length)]
    texts = [text for text in texts if letters(text) in sentences]
    for text, score in zip(texts, text_scores(decoder, texts), strict=True):
        best[letters(text)] = max(score, best.get(letters(text), -np.inf))
    results = found(decoder)
    assert {letters(tokens): score for tokens, score in results} == pytest.approx(best)
    assert [score for _, score in results] == sorted((score for _, score in results), reverse=True)


def test_a_wildcard_takes_only_words_that_were_heard():
    play_jazz = (TOKENS.index(b" play"), TOKENS.index(b" jazz"))
    assert found(Decoder(0, play_jazz), [b"clay", b"jazz"])[0][0] == play_jazz
    assert play_jazz not in [tokens for tokens, _ in found(Decoder(0, play_jazz), [b"clay", b"blues"])]


def test_speech_that_is_no_sentence_gives_nothing():
    assert found(Decoder(0, (TOKENS.index(b" jazz"),)), floor=-5) == []
