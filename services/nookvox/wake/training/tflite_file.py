"""Writes a trained network as a TensorFlow Lite file, in the form that every openWakeWord program loads."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
import tflite
from numpy.typing import NDArray
from tflite import BuiltinOperator as Op

from nookvox.wake.training.network import Network

SCHEMA_VERSION = 3
OPERATORS = (Op.FULLY_CONNECTED, Op.LOGISTIC)
TENSOR_ALIGNMENT = 16


def tflite_file(network: Network, description: str) -> bytes:
    """A model from [1, steps, 96] embeddings to one score. A fully connected layer flattens its input by itself."""
    steps, size, hidden = network.first.shape
    weights = [network.first.reshape(-1, hidden).T, network.first_bias, network.second[None], network.second_bias]
    out = _Writer()
    buffers = [out.table("Buffer"), *(out.table("Buffer", Data=out.data(each)) for each in weights)]
    # Tensors 0 to 3 are the weights; the first buffer is always the empty one.
    tensors = [out.tensor(f"weights{at}", each.shape, at + 1) for at, each in enumerate(weights)]
    shapes = {"embeddings": (1, steps, size), "hidden": (1, hidden), "logit": (1, 1), "score": (1, 1)}
    tensors += [out.tensor(name, shape, 0) for name, shape in shapes.items()]
    operators = [
        out.dense([4, 0, 1], 5, tflite.ActivationFunctionType.RELU),
        out.dense([5, 2, 3], 6, tflite.ActivationFunctionType.NONE),
        out.table("Operator", OpcodeIndex=1, Inputs=out.numbers([6]), Outputs=out.numbers([7])),
    ]
    graph = out.table(
        "SubGraph",
        Tensors=out.tables(tensors),
        Inputs=out.numbers([4]),
        Outputs=out.numbers([7]),
        Operators=out.tables(operators),
    )
    codes = [out.table("OperatorCode", DeprecatedBuiltinCode=code, BuiltinCode=code) for code in OPERATORS]
    model = out.table(
        "Model",
        Version=SCHEMA_VERSION,
        OperatorCodes=out.tables(codes),
        Subgraphs=out.tables([graph]),
        Description=out.builder.CreateString(description),
        Buffers=out.tables(buffers),
    )
    out.builder.Finish(model, b"TFL3")
    return bytes(out.builder.Output())


class _Writer:
    """Writes the parts of a flatbuffer. Each method returns the position of what it wrote."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()

    def table(self, kind: str, **fields: int) -> int:
        getattr(tflite, f"{kind}Start")(self.builder)
        for name, value in fields.items():
            getattr(tflite, f"{kind}Add{name}")(self.builder, value)
        return int(getattr(tflite, f"{kind}End")(self.builder))

    def tables(self, positions: Sequence[int]) -> int:
        self.builder.StartVector(4, len(positions), 4)
        for position in reversed(positions):
            self.builder.PrependUOffsetTRelative(position)
        return int(self.builder.EndVector())

    def numbers(self, values: Sequence[int]) -> int:
        return int(self.builder.CreateNumpyVector(np.array(values, "<i4")))

    def data(self, values: NDArray[Any]) -> int:
        content = values.astype("<f4").tobytes()
        self.builder.Prep(TENSOR_ALIGNMENT, len(content))
        return int(self.builder.CreateByteVector(content))

    def tensor(self, name: str, shape: Sequence[int], buffer: int) -> int:
        """A tensor of 32-bit floats, which is the default type."""
        return self.table("Tensor", Name=self.builder.CreateString(name), Shape=self.numbers(shape), Buffer=buffer)

    def dense(self, inputs: Sequence[int], output: int, activation: int) -> int:
        return self.table(
            "Operator",
            OpcodeIndex=0,
            Inputs=self.numbers(inputs),
            Outputs=self.numbers([output]),
            BuiltinOptionsType=tflite.BuiltinOptions.FullyConnectedOptions,
            BuiltinOptions=self.table("FullyConnectedOptions", FusedActivationFunction=activation),
        )
