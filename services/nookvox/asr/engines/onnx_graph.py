"""Builds ONNX graphs from a model's stored tensors, with int8 weights in the linear layers."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, external_data_helper, helper, numpy_helper

ROWS_AT_ONCE = 2048
LARGEST_WEIGHT = 127
TINY = np.array(1e-9, np.float32)
LARGE_BYTES = 65536

Declared = tuple[int, Sequence[int | str] | None]  # an element type, and a shape if one must be known
FLOATS: Declared = TensorProto.FLOAT, None


class Tensors(Protocol):
    """A model's tensors, by name."""

    def __contains__(self, name: str) -> bool: ...

    def shape(self, name: str) -> tuple[int, ...]: ...

    def read(self, name: str, rows: range | None = None) -> NDArray[np.float32]:
        """A tensor, or some of its rows."""
        ...


class OnnxGraph:
    """A graph under construction. Each method adds nodes, and returns the name of their result."""

    def __init__(self, tensors: Tensors, data_file: Path | None = None) -> None:
        """With a `data_file`, large constants go there at once, so that the model is never whole in memory."""
        self.tensors = tensors
        self._data_file = data_file
        if data_file:
            data_file.touch()  # onnx would make it unreadable for other accounts
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = (f"value_{number}" for number in count())

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        self._nodes.append(helper.make_node(kind, inputs, [name := name or next(self._names)], **attributes))
        return name

    def split(self, value: str, sizes: Sequence[int], axis: int = -1) -> list[str]:
        names = [next(self._names) for _ in sizes]
        self._nodes.append(helper.make_node("Split", [value, self.integers(*sizes)], names, axis=axis))
        return names

    def constant(self, values: NDArray[Any]) -> str:
        tensor = numpy_helper.from_array(values, name := next(self._names))
        if self._data_file and values.nbytes >= LARGE_BYTES:
            external_data_helper.set_external_data(tensor, self._data_file.name)
            external_data_helper.save_external_data(tensor, str(self._data_file.parent))
            tensor.ClearField("raw_data")
            tensor = TensorProto.FromString(tensor.SerializeToString())  # a cleared field keeps its memory
        self._constants.append(tensor)
        return name

    def stored(self, name: str) -> str:
        return self.constant(self.tensors.read(name))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def product(self, value: str, weight: str, bias: str, *, scale_rows: bool = True) -> str:
        """A linear layer on each row of `value`. The bias is left out if there is none.

        The operator rounds its whole input on one scale. `scale_rows` keeps one large row from coarsening the others.
        """
        outputs, inputs = self.tensors.shape(weight)[:2]
        rows = range(outputs)
        quantised, scales = np.empty((inputs, len(rows)), np.int8), np.empty(len(rows), np.float32)
        for first in range(0, len(rows), ROWS_AT_ONCE):
            some = slice(first, first + ROWS_AT_ONCE)
            weights = self.tensors.read(weight, rows[some]).reshape(-1, inputs)
            scales[some] = np.maximum(np.abs(weights).max(axis=1), TINY) / LARGEST_WEIGHT
            quantised[:, some] = np.rint(weights.T / scales[some])
        stored = self.constant(quantised), self.constant(scales)
        if not scale_rows:
            added = ("", self.stored(bias)) if bias in self.tensors else ()
            return self.op("DynamicQuantizeMatMul", value, *stored, *added, domain="com.microsoft")
        peaks = self.op("Max", self.op("ReduceMax", self.op("Abs", value), axes=[1]), self.constant(TINY))
        scaled = self.op("DynamicQuantizeMatMul", self.op("Div", value, peaks), *stored, domain="com.microsoft")
        product = self.op("Mul", peaks, scaled)
        return self.op("Add", product, self.stored(bias)) if bias in self.tensors else product

    def serialized(self, inputs: Mapping[str, Declared], outputs: Mapping[str, Declared]) -> bytes:
        def declared(values: Mapping[str, Declared]) -> list[Any]:
            return [helper.make_tensor_value_info(name, *each) for name, each in values.items()]

        graph = helper.make_graph(self._nodes, "model", declared(inputs), declared(outputs), self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())
