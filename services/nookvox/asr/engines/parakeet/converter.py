"""Converts a Parakeet model from the format of Transformers to that of onnx-asr, with int8 weights.

It is run as a program, with the two folders as its arguments. The graphs take one clip at a time. The encoder is a
FastConformer, and the decoder an LSTM with a joint network that scores each token and each duration.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from safetensors import safe_open

from nookvox.asr.engines.onnx_graph import FLOATS, OnnxGraph
from nookvox.asr.engines.parakeet.config import CONFIG, DECODER, ENCODER, MODEL_TYPE, VOCABULARY

BATCH_NORM_EPSILON = 1e-5
LONGEST_WAVE = 10_000  # of the position encodings
INTEGERS = TensorProto.INT64, None


class _Safetensors:
    """The tensors of a file, read when they are asked for."""

    def __init__(self, path: Path) -> None:
        self._file = cast("Any", safe_open(path, "numpy"))
        self._names = set(self._file.keys())

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self._file.get_slice(name).get_shape())

    def read(self, name: str, rows: range | None = None) -> NDArray[np.float32]:
        some = slice(rows.start, rows.stop) if rows else slice(None)
        return np.asarray(self._file.get_slice(name)[some], np.float32)


class _Graph(OnnxGraph):
    """A graph of PyTorch's layers, on a row for each frame."""

    def linear(self, value: str, layer: str) -> str:
        return self.product(value, f"{layer}.weight", f"{layer}.bias")

    def norm(self, value: str, layer: str) -> str:
        return self.op("LayerNormalization", value, self.stored(f"{layer}.weight"), self.stored(f"{layer}.bias"))

    def silu(self, value: str) -> str:
        return self.op("Mul", value, self.op("Sigmoid", value))

    def reshaped(self, value: str, *shape: int, name: str = "") -> str:
        return self.op("Reshape", value, self.integers(*shape), name=name)

    def scaled(self, value: str, factor: float) -> str:
        return self.op("Mul", value, self.constant(np.array(factor, np.float32)))


class _Encoder(_Graph):
    """The graph from a clip's features to a vector for each 80 ms."""

    def build(self, config: dict[str, Any]) -> bytes:
        self._width, self._heads = config["hidden_size"], config["num_attention_heads"]
        state = self._subsampled(config)
        self._add_distances(state)
        for number in range(config["num_hidden_layers"]):
            state = self._block(state, f"encoder.layers.{number}")
        frames = self.op("Transpose", self.linear(state, "encoder_projector"))
        self.op("Unsqueeze", frames, self.integers(0), name="outputs")
        self.op("Shape", state, end=1, name="encoded_lengths")
        inputs = {"audio_signal": FLOATS, "length": INTEGERS}
        return self.serialized(inputs, {"outputs": FLOATS, "encoded_lengths": INTEGERS})

    def _subsampled(self, config: dict[str, Any]) -> str:
        """Each stage halves the time and the frequencies. All but the first have a depthwise and a pointwise layer."""

        def convolved(value: str, number: int, stride: int, group: int) -> str:
            weight, bias = (f"encoder.subsampling.layers.{number}.{each}" for each in ("weight", "bias"))
            options = {"pads": [self.tensors.shape(weight)[-1] // 2] * 4, "strides": [stride] * 2, "group": group}
            return self.op("Conv", value, self.stored(weight), self.stored(bias), **options)  # type: ignore[arg-type]

        features = self.op("Slice", "audio_signal", self.integers(0), "length", self.integers(2))
        image = self.op("Unsqueeze", self.op("Transpose", features, perm=(0, 2, 1)), self.integers(0))
        image = self.op("Relu", convolved(image, 0, 2, 1))
        for stage in range(1, config["subsampling_factor"].bit_length() - 1):
            image = convolved(image, 3 * stage - 1, 2, config["subsampling_conv_channels"])
            image = self.op("Relu", convolved(image, 3 * stage, 1, 1))
        rows = self.op("Flatten", self.op("Transpose", image, perm=(2, 0, 1, 3)))
        state = self.linear(rows, "encoder.subsampling.linear")
        return self.scaled(state, self._width**0.5) if config["scale_input"] else state

    def _add_distances(self, state: str) -> None:
        """Add the encoding of each distance between two frames, and for each pair of frames the index of theirs."""
        zero, one = (self.constant(np.array(each, np.int64)) for each in (0, 1))
        frames = self.op("Squeeze", self.op("Shape", state, end=1))
        last = self.op("Sub", frames, one)
        distances = self.op("Cast", self.op("Range", self.op("Neg", last), frames, one), to=TensorProto.FLOAT)
        speeds = np.repeat(LONGEST_WAVE ** (-np.arange(0, self._width, 2) / self._width), 2).astype(np.float32)
        angles = self.op("Mul", self.reshaped(distances, -1, 1), self.constant(speeds))
        cosine_shifts = np.tile(np.array([0, np.pi / 2], np.float32), self._width // 2)
        self._distances = self.op("Sin", self.op("Add", angles, self.constant(cosine_shifts)))
        numbers = self.op("Range", zero, frames, one)
        pairs = self.op("Add", self.op("Sub", self.reshaped(numbers, -1, 1), numbers), last)
        self._distance_of_pair = self.op("Expand", pairs, self.integers(self._heads, 1, 1))

    def _block(self, state: str, at: str) -> str:
        def half_step(state: str, name: str) -> str:
            wide = self.silu(self.linear(self.norm(state, f"{at}.norm_{name}"), f"{at}.{name}.linear1"))
            return self.op("Add", state, self.scaled(self.linear(wide, f"{at}.{name}.linear2"), 0.5))

        state = half_step(state, "feed_forward1")
        state = self.op("Add", state, self._attention(self.norm(state, f"{at}.norm_self_att"), f"{at}.self_attn"))
        state = self.op("Add", state, self._convolution(self.norm(state, f"{at}.norm_conv"), f"{at}.conv"))
        return self.norm(half_step(state, "feed_forward2"), f"{at}.norm_out")

    def _attention(self, value: str, at: str) -> str:
        size = self._width // self._heads

        def heads(rows: str, layer: str, order: Sequence[int]) -> str:
            return self.op("Transpose", self.reshaped(self.linear(rows, f"{at}.{layer}"), 0, -1, size), perm=order)

        def scores(bias: str, keys: str) -> str:
            biased = self.op("Add", queries, self.constant(self.tensors.read(f"{at}.{bias}")[:, None]))
            return self.op("MatMul", biased, keys)

        queries = heads(value, "q_proj", (1, 0, 2))
        by_content = scores("bias_u", heads(value, "k_proj", (1, 2, 0)))
        by_distance = scores("bias_v", heads(self._distances, "relative_k_proj", (1, 2, 0)))
        total = self.op("Add", by_content, self.op("GatherElements", by_distance, self._distance_of_pair, axis=2))
        shares = self.op("Softmax", self.scaled(total, size**-0.5), axis=-1)
        mixed = self.op("Transpose", self.op("MatMul", shares, heads(value, "v_proj", (1, 0, 2))), perm=(1, 0, 2))
        return self.linear(self.reshaped(mixed, 0, -1), f"{at}.o_proj")

    def _convolution(self, value: str, at: str) -> str:
        """The batch normalisation is folded into the depthwise layer before it."""
        read, kernel = self.tensors.read, self.tensors.read(f"{at}.depthwise_conv.weight")
        own_bias = read(name) if (name := f"{at}.depthwise_conv.bias") in self.tensors else 0
        gain = read(f"{at}.norm.weight") / np.sqrt(read(f"{at}.norm.running_var") + BATCH_NORM_EPSILON)
        bias = read(f"{at}.norm.bias") + gain * (own_bias - read(f"{at}.norm.running_mean"))
        signal, gate = self.split(self.linear(value, f"{at}.pointwise_conv1"), [self._width] * 2)
        channels = self.op("Transpose", self.op("Mul", signal, self.op("Sigmoid", gate)))
        inputs = self.reshaped(channels, 1, self._width, -1), self.constant(kernel * gain[:, None, None])
        filtered = self.op("Conv", *inputs, self.constant(bias), pads=[kernel.shape[-1] // 2] * 2, group=self._width)
        rows = self.op("Transpose", self.reshaped(filtered, self._width, -1))
        return self.linear(self.silu(rows), f"{at}.pointwise_conv2")


class _Decoder(_Graph):
    """The graph from one encoded frame and the last token to the scores of the next token and of its duration."""

    def build(self, config: dict[str, Any]) -> bytes:
        layers, width = config["num_decoder_layers"], config["decoder_hidden_size"]
        value = self.reshaped(self.op("Gather", self.stored("decoder.embedding.weight"), "targets"), 1, -1)
        before = [self.split(self.reshaped(f"input_states_{n}", layers, width), [1] * layers, 0) for n in (1, 2)]
        after = []
        for layer, (hidden, cell) in enumerate(zip(*before, strict=True)):
            sums = (
                self.product(source, f"decoder.lstm.weight_{kind}_l{layer}", f"decoder.lstm.bias_{kind}_l{layer}")
                for source, kind in ((value, "ih"), (hidden, "hh"))
            )
            take, keep, new, show = self.split(self.op("Add", *sums), [width] * 4)
            cell = self.op("Add", self._gated(cell, keep), self._gated(self.op("Tanh", new), take))
            value = self._gated(self.op("Tanh", cell), show)
            after.append((value, cell))
        for number, states in enumerate(zip(*after, strict=True), 1):
            self.reshaped(self.op("Concat", *states, axis=0), layers, 1, width, name=f"output_states_{number}")
        joint = self.op("Add", self.reshaped("encoder_outputs", 1, -1), self.linear(value, "decoder.decoder_projector"))
        self.op("Identity", self.linear(self.op("Relu", joint), "joint.head"), name="outputs")
        state = TensorProto.FLOAT, (layers, 1, width)
        inputs = {"encoder_outputs": FLOATS, "targets": INTEGERS, "target_length": INTEGERS}
        outputs = {"outputs": FLOATS, "output_states_1": state, "output_states_2": state}
        return self.serialized({**inputs, "input_states_1": state, "input_states_2": state}, outputs)

    def _gated(self, value: str, gate: str) -> str:
        return self.op("Mul", value, self.op("Sigmoid", gate))


def convert(source: Path, folder: Path) -> None:
    config = json.loads((source / CONFIG).read_bytes())
    if config["durations"] != list(range(len(config["durations"]))):
        raise ValueError("its durations have gaps, which onnx-asr cannot decode")
    tensors, encoder = _Safetensors(source / "model.safetensors"), config["encoder_config"]
    model = _Encoder(tensors, folder / f"{ENCODER}.int8.onnx.data").build(encoder)
    (folder / f"{ENCODER}.int8.onnx").write_bytes(model)
    (folder / f"{DECODER}.int8.onnx").write_bytes(_Decoder(tensors).build(config))
    tokens = json.loads((source / "tokenizer.json").read_bytes())["model"]["vocab"] | {
        "<blk>": config["blank_token_id"]
    }
    (folder / VOCABULARY).write_text("".join(f"{token} {number}\n" for token, number in tokens.items()), "utf-8")
    sizes = {"features_size": encoder["num_mel_bins"], "subsampling_factor": encoder["subsampling_factor"]}
    (folder / CONFIG).write_text(json.dumps({"model_type": MODEL_TYPE, **sizes}))


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
