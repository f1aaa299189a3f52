"""Cut a Piper voice's graph into the text encoder, the flow and the decoder.

After durations are predicted, the network is convolutional, so the last two parts can run on slices of a sentence.
Tensor names differ between exports; the cuts are found by structure.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from onnx import ModelProto, NodeProto, TensorProto, helper


@dataclass(frozen=True)
class Part:
    """One part of a voice's graph, as an ONNX model of its own."""

    model: bytes
    reach_frames: int = 0  # how far an output depends on input to either side


@dataclass(frozen=True)
class Parts:
    """The three parts of a voice, and the names of the tensors that join them."""

    encoder: Part
    flow: Part
    decoder: Part
    latent: str  # the encoder's output that the flow transforms
    flowed: str  # the flow's output that the decoder reads


def split(model: ModelProto) -> Parts | None:
    """Cut a voice's graph into its parts. None if it is not laid out as expected."""
    graph = _Graph(model)
    noise = next((node for node in reversed(graph.nodes) if node.op_type == "RandomNormalLike"), None)
    node = next((node for node in graph.nodes if node.op_type == "ConvTranspose"), None)
    while node and node.op_type != "Conv":
        node = graph.producer.get(node.input[0]) if node.input else None
    if noise is None or node is None:
        return None
    # The decoder begins at the convolution before the first upsampling; the latent is the mean plus the last noise.
    flowed = node.input[0]
    addition = next((node for node in graph.after(noise.output[0]) if node.op_type == "Add"), None)
    if addition is None:
        return None
    latent = addition.output[0]
    audio = model.graph.output[0].name

    decoder_nodes = graph.after(flowed)
    in_decoder = {name for node in decoder_nodes for name in node.output}
    flow_nodes = [node for node in graph.after(latent) if node.output[0] not in in_decoder]
    flow_inputs, decoder_inputs = graph.inputs_of(flow_nodes), graph.inputs_of(decoder_nodes)
    in_flow = {name for node in flow_nodes for name in node.output}
    if audio not in in_decoder or in_flow.intersection(decoder_inputs) != {flowed}:
        return None
    shared = list(dict.fromkeys(name for name in flow_inputs + decoder_inputs if name != flowed))
    return Parts(
        Part(graph.extract([], shared)),
        Part(graph.extract(flow_inputs, [flowed]), graph.reach_frames(flow_nodes, flowed)),
        Part(graph.extract(decoder_inputs, [audio]), graph.reach_frames(decoder_nodes, audio)),
        latent,
        flowed,
    )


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

    def reach_frames(self, nodes: Iterable[NodeProto], output: str) -> int:
        """How many frames to either side the output depends on, through these nodes' convolutions."""
        known: dict[str, tuple[float, int]] = {}  # reach in frames, and positions per frame
        for node in nodes:
            reach, density = max((known[name] for name in node.input if name in known), default=(0.0, 1))
            if node.op_type in ("Conv", "ConvTranspose"):
                sizes = {attribute.name: attribute.ints[0] for attribute in node.attribute if attribute.ints}
                if node.op_type == "ConvTranspose":
                    density *= sizes.get("strides", 1)
                reach += (sizes.get("kernel_shape", 1) - 1) / 2 * sizes.get("dilations", 1) / density
            known |= dict.fromkeys(node.output, (reach, density))
        return math.ceil(known[output][0])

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
