"""Scores any number of audio streams for their wake words. Runs in a worker."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import final

import numpy as np

from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import EngineError, ModelError
from nookvox.wake.contract import MAX_STEPS_AT_ONCE, STEP_SAMPLES, WakeEngine
from nookvox.wake.engines.openwakeword.config import OpenWakeWordConfig
from nookvox.wake.engines.openwakeword.features import Embedder, FrontEnd, PackageFrontEnd, StreamingFrontEnd
from nookvox.wake.engines.openwakeword.micro import MicroWord
from nookvox.wake.engines.openwakeword.words import MAX_WINDOW_STEPS, WordModel, load_word

SELF_TEST_STREAM = -1
QUIET_SCORE = 0.003
LOOK_AHEAD_STEPS = 3
LOOK_FOR_CHANGES_S = 5


@dataclass
class _Stream:
    """The engine's state for one stream: its front end, its latest embeddings, and its microWakeWord models."""

    embed: Embedder
    history: Samples
    micro: dict[str, MicroWord]


def _is_micro(word: str) -> bool:
    return word.endswith(".json")


@final
class OpenWakeWordEngine(WakeEngine):
    """Computes one embedding per step for each stream, which all of its openWakeWord words then score."""

    def __init__(self, config: OpenWakeWordConfig) -> None:
        self._front_end: FrontEnd = (
            PackageFrontEnd()
            if config.front_end == "openwakeword"
            else StreamingFrontEnd(config.bundled_folder, config.cache_dir)
        )
        # Starting from silence, a word can be heard from a stream's first moment.
        self._silence = np.tile(
            self._front_end.new_stream()(np.zeros((1, STEP_SAMPLES), np.float32)), (MAX_WINDOW_STEPS, 1)
        )
        self._streams: dict[int, _Stream] = {}
        self._models: dict[str, WordModel] = {}
        self._modified_ns: dict[str, int] = {}
        self._look_at = 0.0
        self._default_words = [str(path) for path in config.words]
        self.load(self._default_words)

    def self_test(self) -> None:
        """Check that no default word fires on silence."""
        (scores,) = self.score(SELF_TEST_STREAM, bytes(4 * STEP_SAMPLES), self._default_words)
        self.forget(SELF_TEST_STREAM)
        for word, score in zip(self._default_words, scores, strict=True):
            if not (math.isfinite(score) and 0 <= score < 0.5):
                raise EngineError(f"{word} scores {score:.2f} on silence. Replace it with a working model.")

    def load(self, words: Sequence[str]) -> None:
        for word in words:
            path = Path(word)
            modified_ns = path.stat().st_mtime_ns if path.exists() else 0
            if self._modified_ns.get(word) != modified_ns:
                print("loading", word, flush=True)  # names the file if the library crashes on it
                if _is_micro(word):
                    MicroWord(path)
                else:
                    self._models[word] = load_word(path)
                self._modified_ns[word] = modified_ns

    def score(self, stream_id: int, steps: bytes, words: Sequence[str]) -> list[list[float]]:
        """For each whole step of float32 samples, a score per word.

        An unknown stream starts afresh, so a restarted worker carries on.
        """
        stream = self._streams.get(stream_id)
        if stream is None:
            self.load(words)
            micro = {word: MicroWord(Path(word)) for word in words if _is_micro(word)}
            stream = self._streams[stream_id] = _Stream(self._front_end.new_stream(), self._silence, micro)
        audio = np.frombuffer(steps, np.float32).reshape(-1, STEP_SAMPLES)
        scores = []
        for at in range(0, len(audio), MAX_STEPS_AT_ONCE):
            block = audio[at : at + MAX_STEPS_AT_ONCE]
            if len(stream.micro) < len(words):
                stream.history = np.concatenate([stream.history[-MAX_WINDOW_STEPS:], stream.embed(block)])
            for end, step in enumerate(block, len(stream.history) - len(block) + 1):
                by_word = {word: self._score_word(stream, word, step, end) for word in dict.fromkeys(words)}
                scores.append([by_word[word] for word in words])
        return scores

    def listen(self, stream_id: int, steps: bytes, words: Sequence[str]) -> tuple[list[list[float]], bool]:
        if time.monotonic() > self._look_at:  # a word that was trained again takes over in mid-stream
            self._look_at = time.monotonic() + LOOK_FOR_CHANGES_S
            for word in [each for each in self._models if Path(each).exists()]:
                with suppress(ModelError):  # the old model serves on
                    self.load([word])
        scores = self.score(stream_id, steps, words)
        history = self._streams[stream_id].history
        # Held on a little longer, the latest sound gives away a word that is nearly complete.
        ahead = np.concatenate([history, *[history[-1:]] * LOOK_AHEAD_STEPS])
        models = (self._models[word] for word in words if not _is_micro(word))
        quiet = max(scores[-1]) < QUIET_SCORE and all(m.score(ahead[-m.window_steps :]) < QUIET_SCORE for m in models)
        return scores, quiet

    def _score_word(self, stream: _Stream, word: str, step: Samples, end: int) -> float:
        if word in stream.micro:
            return stream.micro[word].score(step)
        model = self._models[word]
        return model.score(stream.history[end - model.window_steps : end])

    def forget(self, stream_id: int) -> None:
        self._streams.pop(stream_id, None)
