"""Runs Whisper's decoder over a tree of tokens, so that texts which begin alike share the work on their beginning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nookvox.asr.engines.whisper import decoder_graph
from nookvox.asr.engines.whisper.weights import Weights
from nookvox.core.workers.onnx_session import open_session

ROOT = -1  # the parent of the first token

Audio = list[NDArray[np.float32]]  # the keys and values of each layer


class StepDecoder:
    """The decoder of one model, on onnxruntime and the CPU."""

    def __init__(self, model_file: Path, threads: int) -> None:
        self._weights = Weights(model_file)
        self._positions = self._weights.read("decoder/position_encodings/encodings")
        self.layers = decoder_graph.layer_count(self._weights)
        self._audio = open_session(decoder_graph.audio_graph(self._weights), threads)
        self.step = open_session(decoder_graph.step_graph(self._weights), threads)

    def audio(self, encoded: NDArray[np.float32]) -> Audio:
        """What the decoder attends to in an encoded clip."""
        return list(self._audio.run(None, {"encoded": encoded}))

    def embedded(self, tokens: Sequence[int], positions: Sequence[int]) -> NDArray[np.float32]:
        rows = [self._weights.read("decoder/embeddings/weight", range(token, token + 1)) for token in tokens]
        return np.concatenate(rows) + self._positions[positions]


class TokenTree:
    """The tokens that have been decoded for one clip. They are numbered from 0, in the order in which they came."""

    def __init__(self, decoder: StepDecoder, audio: Audio) -> None:
        self._decoder = decoder
        self._audio = dict(zip(decoder_graph.pair_names("audio", decoder.layers), audio, strict=True))
        self._past = [audio[0][:, :, :0], audio[1][:, :0]] * decoder.layers
        self._paths: list[list[int]] = []  # for each token, itself and those before it

    def __len__(self) -> int:
        return len(self._paths)

    def add(self, parents: Sequence[int], tokens: Sequence[int]) -> NDArray[np.float32]:
        """Add tokens in one pass, and return the log probabilities of what follows each. A parent may be among them."""
        first = len(self._paths)
        mask = np.full((len(tokens), first + len(tokens)), -np.inf, np.float32)
        for row, parent in enumerate(parents):
            self._paths.append([*(self._paths[parent] if parent != ROOT else ()), first + row])
            mask[row, self._paths[-1]] = 0
        embedded = self._decoder.embedded(tokens, [len(path) - 1 for path in self._paths[first:]])
        past = dict(zip(decoder_graph.pair_names("past", self._decoder.layers), self._past, strict=True))
        following, *self._past = self._decoder.step.run(None, {"tokens": embedded, "mask": mask, **past, **self._audio})
        return np.asarray(following)


class PromptedDecoder:
    """Whisper's decoder on one clip, as the guided search needs it. It works out each beginning of a text only once."""

    def __init__(self, tree: TokenTree, prompt: Sequence[int], text_tokens: int) -> None:
        self._tree = tree
        self._prompt = prompt
        self._text_tokens = text_tokens
        self._numbers: dict[tuple[int, ...], int] = {}  # of each text's last token in the tree
        self.first_scores = np.empty(0, np.float32)  # of what follows the prompt's first token, once that is decoded
        self._following: dict[tuple[int, ...], tuple[NDArray[np.float32], float]] = {}

    def following(self, texts: Sequence[tuple[int, ...]]) -> list[tuple[NDArray[np.float32], float]]:
        parents, new = [], []
        tokens: list[int] = []
        for text in texts:
            whole = (*self._prompt, *text)
            for length in range(1, len(whole) + 1):
                if whole[:length] not in self._numbers:
                    self._numbers[whole[:length]] = len(self._tree) + len(tokens)
                    parents.append(self._numbers.get(whole[: length - 1], ROOT))
                    tokens.append(whole[length - 1])
                    new.append(whole[:length])
        for whole, scores in zip(new, self._tree.add(parents, tokens) if new else (), strict=True):
            if len(whole) == 1:
                self.first_scores = scores
            # After the text tokens come the end of the text, special tokens, and the timestamps that close a segment.
            end = np.log(np.exp(scores[self._text_tokens :]).sum() + 1e-30)
            self._following[whole] = (scores[: self._text_tokens], float(end))
        return [self._following[(*self._prompt, *text)] for text in texts]
