"""Cuts a Piper voice's graph into the text encoder and the stages after it: the flow's layers, and the decoder's.

After durations are predicted, the network is convolutional, so those stages can run on slices of a sentence. Each needs
less context than the one before, and the last does most of the work, so little is done twice. Tensor names differ
between exports; the cuts are found by structure.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from onnx import ModelProto, NodeProto, TensorProto, helper


@dataclass(frozen=True)
class Stage:
    """One part of a voice's graph, as an ONNX model of its own."""

    model: bytes
    reach_frames: int  # how far an output depends on input to either side
    work: float  # its multiplications for each frame


@dataclass(frozen=True)
class Parts:
    """The parts of a voice."""

    encoder: bytes
    latent: str  # the encoder's output that the first stage transforms
    stages: list[Stage]


def split(model: ModelProto) -> Parts | None:
    """Cut a voice's graph into its parts. None if it is not laid out as expected."""
    graph = _Graph(model)
    noise = next((node for node in reversed(graph.nodes) if node.op_type == "RandomNormalLike"), None)
    upsamplings = [node for node in graph.nodes if node.op_type == "ConvTranspose"]
    node = upsamplings[0] if upsamplings else None
    while node and node.op_type != "Conv":
        node = graph.producer.get(node.input[0]) if node.input else None
    if noise is None or node is None:
        return None
    # The latent is the mean plus the last noise; the decoder begins at the convolution before the first upsampling.
    addition = next((node for node in graph.after(noise.output[0]) if node.op_type == "Add"), None)
    if addition is None:
        return None
    latent, flowed, audio = addition.output[0], node.input[0], model.graph.output[0].name
    # Each of the flow's layers ends by joining two halves.
    in_decoder = graph.after(flowed)
    joins = [each.output[0] for each in graph.after(latent) if each.op_type == "Concat" and each not in in_decoder]
    finest = [latent, *joins[:-1], flowed, *(each.input[0] for each in upsamplings[1:2]), audio]
    return _cut(graph, finest) or _cut(graph, [latent, flowed, audio])


def _cut(graph: "_Graph", cuts: list[str]) -> Parts | None:
    """The parts between these tensors. None if anything that depends on the first goes round one of them."""
    from_latent = {name for node in graph.after(cuts[0]) for name in node.output}
    stages, shared, density = [], set(), 1
    for source, result in pairwise(cuts):
        later = {name for node in graph.after(result) for name in node.output}
        nodes = [node for node in graph.after(source) if node.output[0] not in later]
        inputs = graph.inputs_of(nodes)
        if not any(result in node.output for node in nodes) or not from_latent.intersection(inputs) <= {source}:
            return None
        shared |= set(inputs) - from_latent
        reach_frames, work, density = graph.measure(nodes, result, density)
        stages.append(Stage(graph.extract(inputs, [result]), reach_frames, work))
    return Parts(graph.extract([], sorted(shared)), cuts[0], stages)


class _Graph:
    """An ONNX graph, with the queries that finding the cuts needs."""

    def __init__(self, model: ModelProto) -> None:
        self._model = model
        self.nodes = list(model.graph.node)
        self.producer = {name: node for node in self.nodes for name in node.output}
        self._varying = {tensor.name for tensor in model.graph.input}
        for node in self.nodes:
            if self._varying.intersection(node.input):
                self._varying.update(node.output)

    def after(self, tensor: str) -> list[NodeProto]:
        """The nodes that depend on a tensor, in order."""
        reached, nodes = {tensor}, []
        for node in self.nodes:
            if reached.intersection(node.input):
                reached.update(node.output)
                nodes.append(node)
        return nodes

    def inputs_of(self, nodes: Collection[NodeProto]) -> list[str]:
        """The tensors that these nodes take from outside, constants aside."""
        inside = {name for node in nodes for name in node.output}
        return sorted({name for node in nodes for name in node.input if name in self._varying} - inside)

    def measure(self, nodes: Iterable[NodeProto], output: str, first_density: int) -> tuple[int, float, int]:
        """The reach in frames, the work and the output's density of these nodes' convolutions.

        A tensor's density is its number of positions for each frame.
        """
        known: dict[str, tuple[float, int]] = {}  # reach and density
        weights, work = {each.name: math.prod(each.dims) for each in self._model.graph.initializer}, 0
        for node in nodes:
            reach, density = max((known[name] for name in node.input if name in known), default=(0.0, first_density))
            if node.op_type in ("Conv", "ConvTranspose"):
                sizes = {attribute.name: attribute.ints[0] for attribute in node.attribute if attribute.ints}
                work += weights.get(node.input[1], 0) * density
                if node.op_type == "ConvTranspose":
                    density *= sizes.get("strides", 1)
                reach += (sizes.get("kernel_shape", 1) - 1) / 2 * sizes.get("dilations", 1) / density
            known |= dict.fromkeys(node.output, (reach, density))
        return math.ceil(known[output][0]), max(work, 1), known[output][1]

    def extract(self, inputs: list[str], outputs: list[str]) -> bytes:
        """The part of the graph between these tensors, as a serialised model."""
        needed, kept = set(outputs), []
        for node in reversed(self.nodes):
            if needed.intersection(node.output).difference(inputs):
                needed.update(node.input)
                kept.append(node)
        source = self._model.graph
        part = helper.make_graph(
            kept[::-1],
            "part",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in inputs] or source.input,
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [weights for weights in source.initializer if weights.name in needed],
        )
        model = helper.make_model(part, opset_imports=self._model.opset_import, ir_version=self._model.ir_version)
        return bytes(model.SerializeToString())
