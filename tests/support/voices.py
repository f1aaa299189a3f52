"""Other voices, made from the real one by changing its graph, and Piper's own sound to compare with."""

import json
from functools import cache

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from piper import SynthesisConfig

from support.speech import VOICE_FILE, piper

EMBEDDING_SIZE = 8


def voice_config(**changes):
    return json.loads(VOICE_FILE.with_suffix(".onnx.json").read_bytes()) | changes


def save_voice(path, change=None, **config):
    if change:
        model = onnx.load(VOICE_FILE)
        change(model.graph)
        onnx.save(model, path)
    else:
        path.symlink_to(VOICE_FILE)
    path.with_suffix(".onnx.json").write_text(json.dumps(voice_config(**config)))
    return path


def _add_after(graph, index, *nodes):
    """Add the last node's result to the output of the node at `index`."""
    output = graph.node[index].output[0]
    graph.node[index].output[0] = f"{output}/plain"
    for node in reversed([*nodes, helper.make_node("Add", [f"{output}/plain", nodes[-1].output[0]], [output])]):
        graph.node.insert(index + 1, node)


def _convolutions(graph, *endings):
    """The indices of the nodes with these endings, last first, so that an insertion moves none of the rest."""
    return [index for index, node in enumerate(graph.node) if node.name.endswith(endings)][::-1]


def two_speakers(graph):
    """Give the voice a second speaker, by an embedding as in VITS. Speaker 0's is zero, and changes nothing."""
    random = np.random.default_rng(0)
    sizes = {weights.name: weights.dims[0] for weights in graph.initializer if weights.dims}

    def constant(name, value):
        graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    # With one speaker, Piper's export gives the unused name "sid" to its first weights.
    next(weights for weights in graph.initializer if weights.name == "sid").name = "phonemes"
    next(node for node in graph.node if node.input[:1] == ["sid"]).input[0] = "phonemes"
    places = _convolutions(graph, "/enc/in_layers.0/Conv", "/dec/conv_pre/Conv")
    assert len(places) == 5
    for index in places:
        kernel = random.normal(0, 0.03, (sizes[graph.node[index].input[1]], EMBEDDING_SIZE, 1)).astype(np.float32)
        _add_after(graph, index, helper.make_node("Conv", ["g", constant(f"cond{index}.w", kernel)], [f"cond{index}"]))
    table = constant("emb_g", np.array([[0] * EMBEDDING_SIZE, [1] * EMBEDDING_SIZE], np.float32))
    graph.input.append(helper.make_tensor_value_info("sid", TensorProto.INT64, [1]))
    graph.node.insert(0, helper.make_node("Unsqueeze", ["row", constant("last_axis", np.array([-1]))], ["g"]))
    graph.node.insert(0, helper.make_node("Gather", [table, "sid"], ["row"]))


def no_cuts(graph):
    """Remove the voice's noise, which is the landmark for the cut."""
    for node in graph.node:
        if node.op_type == "RandomNormalLike":
            node.op_type = "Identity"
            del node.attribute[:]


def misleading_cuts(graph):
    """Leave only the durations their noise, so that the landmark for the cut is in the wrong place."""
    node = next(node for node in reversed(graph.node) if node.op_type == "RandomNormalLike")
    node.op_type = "Identity"
    del node.attribute[:]


def save_constant_voice(path, value):
    """A voice that gives a second of one value, whatever the text."""
    audio = numpy_helper.from_array(np.full((1, 1, 22050), value, np.float32))
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, None)
    graph = helper.make_graph([helper.make_node("Constant", [], ["output"], value=audio)], "constant", [], [output])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8), path)
    path.with_suffix(".onnx.json").write_text(json.dumps(voice_config()))
    return path


@cache
def unsliced(sentence):
    (chunk,) = piper().synthesize(sentence, SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False))
    return chunk.audio_float_array


def assert_same_sound(samples, reference):
    """Assert that two sounds are equal but for 16-bit rounding, one gain, and the limiter's work on peaks."""
    assert len(samples) == len(reference)
    below_knee = np.abs(samples) < 0.75
    assert below_knee.mean() > 0.99
    samples, reference = samples[below_knee], reference[below_knee]
    gain = samples @ reference / (reference @ reference)
    assert gain > 0.5
    np.testing.assert_allclose(samples, gain * reference, atol=3e-4)
