"""The layers of a Whisper model that CTranslate2 has stored, as parts of an ONNX graph."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from nookvox.asr.engines.onnx_graph import FLOATS, OnnxGraph
from nookvox.asr.engines.whisper.onnx.weights import Weights

Rows = NDArray[np.float32]


class Graph(OnnxGraph):
    """A graph of Whisper's layers, on a row for each token or frame."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._width = weights.shape("decoder/embeddings/weight")[1]
        self.head_size = attention_shape(weights, "decoder")[-1]

    def norm(self, value: str, layer: str) -> str:
        gamma, beta = (self.stored(f"{layer}/layer_norm/{each}") for each in ("gamma", "beta"))
        return self.op("LayerNormalization", value, gamma, beta)

    def linear(self, value: str, layer: str, *, scale_rows: bool = False) -> str:
        return self.product(value, f"{layer}/weight", f"{layer}/bias", scale_rows=scale_rows)

    def linears(self, value: str, layer: str, count: int) -> list[str]:
        """Several layers that CTranslate2 has stacked into one, such as those for queries, keys and values."""
        return self.split(self.linear(value, layer), [self._width] * count)

    def gelu(self, value: str) -> str:
        return self.op("Gelu", value, domain="com.microsoft")

    def heads(self, value: str, order: Sequence[int] = (1, 0, 2), name: str = "") -> str:
        """Split rows into heads. The usual order is head, row, and the values of that head."""
        shape = self.integers(0, -1, self.head_size)
        return self.op("Transpose", self.op("Reshape", value, shape), perm=order, name=name)

    def attend(self, queries: str, keys: str, values: str, mask: str) -> str:
        scores = self.op("FusedMatMul", self.heads(queries), keys, domain="com.microsoft", alpha=self.head_size**-0.5)
        shares = self.op("Softmax", self.op("Add", scores, mask), axis=-1)
        mixed = self.op("Transpose", self.op("MatMul", shares, values), perm=(1, 0, 2))
        return self.op("Reshape", mixed, self.integers(0, -1))

    def feed_forward(self, state: str, layer: str) -> str:
        wide = self.gelu(self.linear(self.norm(state, layer), f"{layer}/linear_0"))
        return self.op("Add", state, self.linear(wide, f"{layer}/linear_1", scale_rows=True))

    def finished(self, inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
        return self.serialized(dict.fromkeys(inputs, FLOATS), dict.fromkeys(outputs, FLOATS))


def layer_count(weights: Weights, part: str) -> int:
    """The number of layers of the "encoder" or the "decoder"."""
    return next(number for number in count() if f"{part}/layer_{number}/ffn/linear_0/weight" not in weights)


def attention_shape(weights: Weights, part: str) -> tuple[int, int, int]:
    """The layers of the "encoder" or the "decoder", the heads in each, and the size of a head."""
    heads = int(weights.read("decoder/num_heads"))
    return layer_count(weights, part), heads, weights.shape("decoder/embeddings/weight")[1] // heads


def pair_names(prefix: str, layers: int) -> list[str]:
    """The names of the keys and values of each layer."""
    return [f"{prefix}_{kind}_{layer}" for layer in range(layers) for kind in ("keys", "values")]


def memory_names(prefix: str, layers: int) -> list[str]:
    """The names of each layer's keys, values and shares. A share is the log of the frames that a key stands for."""
    return [f"{prefix}_{kind}_{layer}" for layer in range(layers) for kind in ("keys", "values", "shares")]
