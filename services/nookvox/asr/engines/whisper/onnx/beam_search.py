"""Whisper's usual beam search with timestamps, less the steps that seldom change its result.

A beam is dropped once it is far behind the best, and ends without asking when it closes a segment at the clip's end.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nookvox.asr.engines.whisper.onnx.token_tree import TokenTree
from nookvox.asr.guided.search import Scores, Tokens

BEAM_WIDTH = 3.0  # in log probability
LATEST_START = 50  # the first timestamp is at most a second into the clip
NEGLIGIBLE = 16.0  # a token this far behind the best adds nothing to a sum of probabilities


@dataclass(frozen=True)
class Rules:
    """Which tokens a model may write for one clip, and where."""

    end: int  # the text tokens come before it
    first_timestamp: int
    suppressed: NDArray[np.intp]
    speech_end: int | None  # no speech follows this timestamp. None asks for no timestamps at all
    no_repeat_ngram_size: int = 0

    def choices(self, tokens: Tokens, following: Scores, count: int) -> list[tuple[int, float]]:
        """The likeliest tokens allowed next, each with its log probability among those. Only one is a timestamp."""
        scores, first = self._allowed(tokens, following), self.first_timestamp
        likely = np.flatnonzero(scores > scores.max() - NEGLIGIBLE)
        if not len(likely):
            return []
        odds, is_stamp = np.exp(scores[likely] - scores[likely].max()), likely >= first
        if odds[is_stamp].sum() > odds[~is_stamp].max(initial=0):
            odds[~is_stamp] = 0
        odds /= odds.sum()
        odds[is_stamp & (odds < odds[is_stamp].max(initial=0))] = 0
        best = np.flatnonzero(odds > odds.max() * np.exp(-BEAM_WIDTH))
        best = best[np.argsort(-odds[best])[:count]]
        return list(zip(likely[best].tolist(), np.log(odds[best]).tolist(), strict=True))

    def closes_speech(self, tokens: Tokens) -> bool:
        return self.speech_end is not None and len(tokens) > 1 and tokens[-1] >= self.speech_end

    def _allowed(self, tokens: Tokens, following: Scores) -> Scores:
        scores, first = following.copy(), self.first_timestamp
        text, stamps = scores[: self.end], scores[first:]
        scores[self.suppressed] = scores[self.end + 1 : first] = -np.inf
        if size := self.no_repeat_ngram_size:
            grams = (tokens[at : at + size] for at in range(len(tokens) - size + 1))
            scores[[gram[-1] for gram in grams if gram[:-1] == tokens[1 - size :]]] = -np.inf
        # Timestamps open and close each segment, and never go back.
        latest = next((token for token in reversed(tokens) if token >= first), None)
        if self.speech_end is None:
            scores[first if tokens else self.end :] = -np.inf
        elif latest is None:
            scores[:first] = stamps[LATEST_START + 1 :] = -np.inf
        elif tokens[-1] < first:
            stamps[: latest - first + 1] = -np.inf
        elif len(tokens) == 1 or tokens[-2] >= first:
            stamps[:] = -np.inf
        else:
            text[:] = stamps[: latest - first] = -np.inf
        return scores


class Beam(NamedTuple):
    """Some tokens, with their log probability."""

    tokens: Tokens
    score: float

    @property
    def mean_score(self) -> float:
        return self.score / max(1, len(self.tokens))


def beam_search(
    tree: TokenTree, prompt: Tokens, known: Mapping[Tokens, Scores], rules: Rules, beams: int, limit: int
) -> Beam:
    """The best text of at most `limit` tokens. `known` has what follows some texts, the prompt included."""
    live = [Beam((), 0.0)]
    finished: list[Beam] = []
    while live:
        unknown = [prompt + beam.tokens for beam in live if prompt + beam.tokens not in known]
        following = {**known, **dict(zip(unknown, tree.following(unknown) if unknown else (), strict=True))}
        longer = [
            Beam((*beam.tokens, token), beam.score + score)
            for beam in live
            for token, score in rules.choices(beam.tokens, following[prompt + beam.tokens], beams)
        ]
        floor = max((beam.score for beam in longer + finished), default=0) - BEAM_WIDTH
        live = []
        for beam in sorted((each for each in longer if each.score > floor), key=lambda each: -each.score)[:beams]:
            if beam.tokens[-1] == rules.end:
                finished.append(Beam(beam.tokens[:-1], beam.score))
            elif len(beam.tokens) >= limit or rules.closes_speech(beam.tokens):
                finished.append(beam)
            else:
                live.append(beam)
    return max(finished, key=lambda each: each.mean_score, default=Beam((), float("nan")))
