"""Builds Whisper's encoder as two ONNX graphs: its convolutions and its layers."""

from nookvox.asr.engines.whisper.onnx.graph import Graph, layer_count, memory_names, pair_names
from nookvox.asr.engines.whisper.onnx.weights import Weights


def convolutions_graph(weights: Weights) -> bytes:
    """The graph that turns features, with a column for each 10 ms, into frames, with a row for each 20 ms."""
    graph = Graph(weights)
    value = graph.op("Unsqueeze", "features", graph.integers(0))
    for stride in (1, 2):
        kernel, bias = (graph.stored(f"encoder/conv{stride}/{each}") for each in ("weight", "bias"))
        value = graph.gelu(graph.op("Conv", value, kernel, bias, pads=[1, 1], strides=[stride]))
    graph.op("Transpose", graph.op("Squeeze", value, graph.integers(0)), name="frames")
    return graph.finished(["features"], ["frames"])


def layers_graph(weights: Weights) -> bytes:
    """The graph of the encoder's layers. In each, the frames attend to each other and to the padding's summary."""
    graph, state, layers = Graph(weights), "frames", layer_count(weights, "encoder")
    for layer in range(layers):
        at = f"encoder/layer_{layer}/self_attention"
        queries, keys, values = graph.linears(graph.norm(state, at), f"{at}/linear_0", 3)
        keys = graph.op("Concat", graph.heads(keys, (1, 2, 0), f"own_keys_{layer}"), f"padding_keys_{layer}", axis=2)
        values = graph.op("Concat", graph.heads(values, name=f"own_values_{layer}"), f"padding_values_{layer}", axis=1)
        mixed = graph.attend(queries, keys, values, f"padding_shares_{layer}")
        state = graph.op("Add", state, graph.linear(mixed, f"{at}/linear_1", scale_rows=True))
        state = graph.feed_forward(state, f"encoder/layer_{layer}/ffn")
    graph.op("Identity", graph.norm(state, "encoder"), name="encoded")
    return graph.finished(["frames", *memory_names("padding", layers)], ["encoded", *pair_names("own", layers)])
