"""Runs Whisper's decoder over a tree of tokens, so that texts which begin alike share the work on their beginning."""

from collections.abc import Sequence

import numpy as np

from nookvox.asr.engines.whisper.onnx import decoder_graph
from nookvox.asr.engines.whisper.onnx.graph import Rows, attention_shape, memory_names, pair_names
from nookvox.asr.engines.whisper.onnx.padding import Padding
from nookvox.asr.engines.whisper.onnx.weights import Weights
from nookvox.asr.guided.search import Scores, Tokens
from nookvox.core.workers.interruption import checkpoint
from nookvox.core.workers.onnx_session import open_session, run_long

Audio = dict[str, Rows]  # what the decoder attends to in one clip, by the names of the step graph's inputs


class StepDecoder:
    """The decoder of one model."""

    def __init__(self, weights: Weights, threads: int) -> None:
        self._weights = weights
        self._positions = weights.read("decoder/position_encodings/encodings")
        self._no_padding = Padding.empty(*attention_shape(weights, "decoder"))
        self.layers = len(self._no_padding.keys)
        self._audio = open_session(decoder_graph.audio_graph(weights), threads, keeps_buffers=False)
        self.step = open_session(decoder_graph.step_graph(weights), threads)
        self.projection = open_session(decoder_graph.projection_graph(weights), threads)

    def pairs(self, encoded: Rows) -> list[Rows]:
        """Each layer's keys and values for the encoder's output."""
        return run_long(self._audio, {"encoded": encoded})

    def tree(self, encoded: Rows, padding: Padding | None = None, padding_frames: int = 0) -> "TokenTree":
        """The decoder on one clip, before any token. `padding` stands for the window's last frames."""
        padding, pairs = padding or self._no_padding, self.pairs(encoded)
        arrays = []
        for layer, shares in enumerate(padding.shares(len(encoded), padding_frames)):
            keys = np.concatenate([pairs[2 * layer], padding.keys[layer]], axis=2)
            arrays += [keys, np.concatenate([pairs[2 * layer + 1], padding.values[layer]], axis=1), shares]
        return TokenTree(self, dict(zip(memory_names("audio", self.layers), arrays, strict=True)))

    def embedded(self, texts: Sequence[Tokens]) -> Rows:
        """The decoder's input for the last token of each text."""
        rows = [self._weights.read("decoder/embeddings/weight", range(text[-1], text[-1] + 1)) for text in texts]
        return np.concatenate(rows) + self._positions[[len(text) - 1 for text in texts]]


class TokenTree:
    """The texts that the decoder has read for one clip, each with its prompt."""

    def __init__(self, decoder: StepDecoder, audio: Audio) -> None:
        self._decoder = decoder
        self._audio = audio
        self._past = [audio["audio_keys_0"][:, :, :0], audio["audio_values_0"][:, :0]] * decoder.layers
        self._paths: dict[Tokens, list[int]] = {(): []}  # the numbers of a text's tokens, in the order of reading
        self._states: list[Rows] = []  # the last layer's, by those numbers

    def fresh(self) -> "TokenTree":
        """A tree on the same clip that has read nothing."""
        return TokenTree(self._decoder, self._audio)

    def following(self, texts: Sequence[Tokens]) -> Scores:
        """For each text, the log probability of each token that may follow. Whatever is new is read in one pass."""
        checkpoint()
        unread = (text for text in texts if text not in self._paths)
        beginnings = dict.fromkeys(text[:length] for text in unread for length in range(1, len(text) + 1))
        if new := [text for text in beginnings if text not in self._paths]:
            self._read(new)
        states = np.stack([self._states[self._paths[text][-1]] for text in texts])
        return np.asarray(self._decoder.projection.run(None, {"states": states})[0])

    def _read(self, texts: Sequence[Tokens]) -> None:
        """Read the last token of each text. The rest of it has been read, or comes earlier in the list."""
        first = len(self._states)
        mask = np.full((len(texts), first + len(texts)), -np.inf, np.float32)
        for row, text in enumerate(texts):
            self._paths[text] = [*self._paths[text[:-1]], first + row]
            mask[row, self._paths[text]] = 0
        past = dict(zip(pair_names("past", self._decoder.layers), self._past, strict=True))
        inputs = {"tokens": self._decoder.embedded(texts), "mask": mask, **past, **self._audio}
        states, *self._past = self._decoder.step.run(None, inputs)
        self._states.extend(states)
