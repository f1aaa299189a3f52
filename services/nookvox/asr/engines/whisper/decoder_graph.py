"""Builds Whisper's decoder as two ONNX graphs with int8 weights, from the model that CTranslate2 runs.

CTranslate2 decodes a whole text in one call, with no way to steer a step. These graphs take one step at a time.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from nookvox.asr.engines.whisper.weights import Weights

ROWS_AT_ONCE = 2048
LARGEST_WEIGHT = 127
TINY = np.array(1e-9, np.float32)


class _Graph:
    """An ONNX graph under construction. Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = (f"value_{number}" for number in count())
        self._head_size = weights.shape("decoder/embeddings/weight")[1] // int(weights.read("decoder/num_heads"))

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        self._nodes.append(helper.make_node(kind, inputs, [name := name or next(self._names)], **attributes))
        return name

    def constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, name := next(self._names)))
        return name

    def norm(self, value: str, layer: str) -> str:
        gamma, beta = (self.constant(self._weights.read(f"{layer}/layer_norm/{each}")) for each in ("gamma", "beta"))
        return self.op("LayerNormalization", value, gamma, beta)

    def linear(self, value: str, layer: str, part: int = 0, parts: int = 1) -> str:
        """A linear layer, or one of its equal parts: CTranslate2 stacks those for queries, keys and values."""
        total, inputs = self._weights.shape(f"{layer}/weight")
        rows = range(part * total // parts, (part + 1) * total // parts)
        quantised, scales = np.empty((inputs, len(rows)), np.int8), np.empty(len(rows), np.float32)
        for first in range(0, len(rows), ROWS_AT_ONCE):
            some = slice(first, first + ROWS_AT_ONCE)
            weights = self._weights.read(f"{layer}/weight", rows[some])
            scales[some] = np.maximum(np.abs(weights).max(axis=1), TINY) / LARGEST_WEIGHT
            quantised[:, some] = np.rint(weights.T / scales[some])
        # The operator has one scale for its whole input. Without this, a token's result would depend on its batch.
        peaks = self.op("Max", self.op("ReduceMax", self.op("Abs", value), axes=[1]), self.constant(TINY))
        inputs_of_product = self.op("Div", value, peaks), self.constant(quantised), self.constant(scales)
        product = self.op("Mul", peaks, self.op("DynamicQuantizeMatMul", *inputs_of_product, domain="com.microsoft"))
        if f"{layer}/bias" not in self._weights:
            return product
        return self.op("Add", product, self.constant(self._weights.read(f"{layer}/bias", rows)))

    def heads(self, value: str, order: Sequence[int] = (1, 0, 2), name: str = "") -> str:
        """Split rows into heads. The usual order is head, row, and the values of that head."""
        shape = self.constant(np.array([0, -1, self._head_size]))
        return self.op("Transpose", self.op("Reshape", value, shape), perm=order, name=name)

    def attend(self, queries: str, keys: str, values: str, mask: str = "") -> str:
        scores = self.op("FusedMatMul", self.heads(queries), keys, domain="com.microsoft", alpha=self._head_size**-0.5)
        shares = self.op("Softmax", self.op("Add", scores, mask) if mask else scores, axis=-1)
        mixed = self.op("Transpose", self.op("MatMul", shares, values), perm=(1, 0, 2))
        return self.op("Reshape", mixed, self.constant(np.array([0, -1])))

    def serialized(self, inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
        def declared(names: Sequence[str]) -> list[Any]:
            return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]

        graph = helper.make_graph(self._nodes, "decoder", declared(inputs), declared(outputs), self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())


def layer_count(weights: Weights) -> int:
    return next(number for number in count() if f"decoder/layer_{number}/ffn/linear_0/weight" not in weights)


def pair_names(prefix: str, layers: int) -> list[str]:
    """The names of the keys and values of each layer."""
    return [f"{prefix}_{kind}_{layer}" for layer in range(layers) for kind in ("keys", "values")]


def audio_graph(weights: Weights) -> bytes:
    """The graph that turns the encoder's output into each layer's keys and values. It runs once for a clip."""
    graph, layers = _Graph(weights), layer_count(weights)
    for layer in range(layers):
        at = f"decoder/layer_{layer}/attention/linear_1"
        graph.heads(graph.linear("encoded", at, 0, 2), (1, 2, 0), f"audio_keys_{layer}")
        graph.heads(graph.linear("encoded", at, 1, 2), name=f"audio_values_{layer}")
    return graph.serialized(["encoded"], pair_names("audio", layers))


def step_graph(weights: Weights) -> bytes:
    """The graph that reads some embedded tokens, and gives the log probabilities of what follows each.

    `mask` says which of the past and present tokens each one sees. The keys and values come back with theirs added.
    """
    graph, layers = _Graph(weights), layer_count(weights)
    state = "tokens"
    for layer in range(layers):
        at = f"decoder/layer_{layer}/self_attention"
        normed = graph.norm(state, at)
        queries, keys, values = (graph.linear(normed, f"{at}/linear_0", part, 3) for part in range(3))
        keys = graph.op("Concat", f"past_keys_{layer}", graph.heads(keys, (1, 2, 0)), axis=2, name=f"all_keys_{layer}")
        values = graph.op("Concat", f"past_values_{layer}", graph.heads(values), axis=1, name=f"all_values_{layer}")
        state = graph.op("Add", state, graph.linear(graph.attend(queries, keys, values, "mask"), f"{at}/linear_1"))

        at = f"decoder/layer_{layer}/attention"
        queries = graph.linear(graph.norm(state, at), f"{at}/linear_0")
        heard = graph.attend(queries, f"audio_keys_{layer}", f"audio_values_{layer}")
        state = graph.op("Add", state, graph.linear(heard, f"{at}/linear_2"))

        at = f"decoder/layer_{layer}/ffn"
        wide = graph.op("Gelu", graph.linear(graph.norm(state, at), f"{at}/linear_0"), domain="com.microsoft")
        state = graph.op("Add", state, graph.linear(wide, f"{at}/linear_1"))
    graph.op("LogSoftmax", graph.linear(graph.norm(state, "decoder"), "decoder/projection"), axis=-1, name="following")
    inputs = ["tokens", "mask", *pair_names("past", layers), *pair_names("audio", layers)]
    return graph.serialized(inputs, ["following", *pair_names("all", layers)])
