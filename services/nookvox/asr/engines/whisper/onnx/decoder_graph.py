"""Builds Whisper's decoder as three ONNX graphs, which take one step at a time."""

from nookvox.asr.engines.whisper.onnx.graph import Graph, layer_count, memory_names, pair_names
from nookvox.asr.engines.whisper.onnx.weights import Weights


def audio_graph(weights: Weights) -> bytes:
    """The graph that turns the encoder's output into each layer's keys and values. It runs once for a clip."""
    graph, layers = Graph(weights), layer_count(weights, "decoder")
    for layer in range(layers):
        keys, values = graph.linears("encoded", f"decoder/layer_{layer}/attention/linear_1", 2)
        graph.heads(keys, (1, 2, 0), f"audio_keys_{layer}")
        graph.heads(values, name=f"audio_values_{layer}")
    return graph.finished(["encoded"], pair_names("audio", layers))


def step_graph(weights: Weights) -> bytes:
    """The graph that reads some embedded tokens, and gives the last layer's state for each.

    `mask` says which of the past and present tokens each one sees. The keys and values come back with theirs added.
    """
    graph, layers = Graph(weights), layer_count(weights, "decoder")
    state = "tokens"
    for layer in range(layers):
        at = f"decoder/layer_{layer}/self_attention"
        queries, keys, values = graph.linears(graph.norm(state, at), f"{at}/linear_0", 3)
        keys = graph.op("Concat", f"past_keys_{layer}", graph.heads(keys, (1, 2, 0)), axis=2, name=f"all_keys_{layer}")
        values = graph.op("Concat", f"past_values_{layer}", graph.heads(values), axis=1, name=f"all_values_{layer}")
        state = graph.op("Add", state, graph.linear(graph.attend(queries, keys, values, "mask"), f"{at}/linear_1"))

        at = f"decoder/layer_{layer}/attention"
        queries = graph.linear(graph.norm(state, at), f"{at}/linear_0")
        heard = graph.attend(queries, f"audio_keys_{layer}", f"audio_values_{layer}", f"audio_shares_{layer}")
        state = graph.op("Add", state, graph.linear(heard, f"{at}/linear_2"))

        state = graph.feed_forward(state, f"decoder/layer_{layer}/ffn")
    graph.op("Identity", graph.norm(state, "decoder"), name="states")
    inputs = ["tokens", "mask", *pair_names("past", layers), *memory_names("audio", layers)]
    return graph.finished(inputs, ["states", *pair_names("all", layers)])


def projection_graph(weights: Weights) -> bytes:
    """The graph that turns states into the log probabilities of the next token."""
    graph = Graph(weights)
    graph.op("LogSoftmax", graph.linear("states", "decoder/projection"), axis=-1, name="following")
    return graph.finished(["states"], ["following"])
