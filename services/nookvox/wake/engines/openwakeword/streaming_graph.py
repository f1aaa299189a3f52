"""Derive a streaming front end from openWakeWord's two TensorFlow Lite feature models.

The embedding network reads 76 mel frames per step, of which 8 are new. Its convolutions are unpadded in time, so each
can be given its last rows from the step before, and compute only the new ones.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from tflite import BuiltinOperator as Op

from nookvox.core.errors import ModelError


class _Model:
    """A TensorFlow Lite model, read for its operators and weights."""

    def __init__(self, content: bytes) -> None:
        self._model = tflite.Model.GetRootAsModel(content, 0)
        self._graph = self._model.Subgraphs(0)

    def operators(self) -> Iterator[tuple[int, Any]]:
        for index in range(self._graph.OperatorsLength()):
            operator = self._graph.Operators(index)
            yield self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode(), operator

    def shape(self, tensor: int) -> list[int]:
        tensor_table = self._graph.Tensors(tensor)
        return [tensor_table.Shape(axis) for axis in range(tensor_table.ShapeLength())]

    def constant(self, tensor: int, dtype: str = "<f4") -> NDArray[Any]:
        raw = self._model.Buffers(self._graph.Tensors(tensor).Buffer()).DataAsNumpy()
        return np.frombuffer(raw, dtype).reshape(self.shape(tensor))


def _options(operator: Any, kind: type) -> Any:
    options = kind()
    options.Init(operator.BuiltinOptions().Bytes, operator.BuiltinOptions().Pos)
    return options


def mel_constants(content: bytes) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The window and the filter bank. The model does its Fourier transform as two convolutions, which is slow."""
    model = _Model(content)
    operators = list(model.operators())
    kernels = [model.constant(operator.Inputs(1)) for code, operator in operators if code == Op.CONV_2D]
    filters = next(model.constant(operator.Inputs(1)) for code, operator in operators if code == Op.BATCH_MATMUL)
    # At frequency zero, the cosine kernel is the bare window and the sine kernel is zero.
    return np.sum([kernel[0].ravel() for kernel in kernels], axis=0), filters


class _Builder:
    """Builds the streaming ONNX graph, one node after another."""

    def __init__(self) -> None:
        self.tip = "mel"
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.memories: list[tuple[ValueInfoProto, ValueInfoProto]] = []

    def constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def append(self, operation: str, *inputs: str, **attributes: Any) -> None:
        output = f"tensor{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, list(inputs), [output], **attributes))
        self.tip = output

    def remember(self, channels: int, rows: int, bands: int) -> None:
        """Put the rows kept from the last step in front, and keep the newest ones for the next."""
        past, kept = f"past{len(self.memories)}", f"kept{len(self.memories)}"
        shape = [1, channels, rows, bands]
        self.memories.append((_tensor(past, shape), _tensor(kept, shape)))
        self.append("Concat", past, self.tip, axis=2)
        start, end, axis = (self.constant(np.array([value], np.int64)) for value in (-rows, 2**31, 2))
        self.nodes.append(helper.make_node("Slice", [self.tip, start, end, axis], [kept]))


def _tensor(name: str, shape: Sequence[int | str] | None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def streaming_embedding(content: bytes) -> bytes:
    """An ONNX model from (mel, past...) to (embeddings, kept...), for any multiple of 8 frames."""
    model, graph = _Model(content), _Builder()
    mel_bands = side_padding = 0
    for code, operator in model.operators():
        _, _, bands, channels = model.shape(operator.Inputs(0))
        mel_bands = mel_bands or bands
        if code == Op.PAD:
            side_padding = int(model.constant(operator.Inputs(1), "<i4")[2, 0])
        elif code == Op.CONV_2D:
            kernel = model.constant(operator.Inputs(1)).transpose(0, 3, 1, 2)  # channels last to channels first
            rows, columns = kernel.shape[2:]
            if rows > 1:
                graph.remember(channels, rows - 1, bands - 2 * side_padding)
            if _options(operator, tflite.Conv2DOptions).Padding() == tflite.Padding.SAME:
                side_padding += columns // 2
            weights = graph.constant(kernel), graph.constant(model.constant(operator.Inputs(2)))
            graph.append("Conv", graph.tip, *weights, pads=[0, side_padding, 0, side_padding])
            side_padding = 0
        elif code == Op.LEAKY_RELU:
            graph.append("LeakyRelu", graph.tip, alpha=_options(operator, tflite.LeakyReluOptions).Alpha())
        elif code == Op.MAXIMUM:
            graph.append("Clip", graph.tip, graph.constant(model.constant(operator.Inputs(1))))
        elif code == Op.MAX_POOL_2D:
            pool = _options(operator, tflite.Pool2DOptions)
            size, strides = [pool.FilterHeight(), pool.FilterWidth()], [pool.StrideH(), pool.StrideW()]
            graph.append("MaxPool", graph.tip, kernel_shape=size, strides=strides)
        else:
            raise ModelError(
                f"pyopen-wakeword's embedding model uses {tflite.opcode2name(code)}, which cannot be streamed. "
                "Install pyopen-wakeword 1.1, or use --engine openwakeword."
            )
    inputs = [_tensor("mel", [1, 1, "frames", mel_bands]), *(past for past, _ in graph.memories)]
    outputs = [_tensor(graph.tip, None), *(kept for _, kept in graph.memories)]
    derived = helper.make_graph(graph.nodes, "streaming embedding", inputs, outputs, graph.constants)
    versions = [helper.make_opsetid("", 15)]
    return bytes(helper.make_model(derived, opset_imports=versions, ir_version=8).SerializeToString())
