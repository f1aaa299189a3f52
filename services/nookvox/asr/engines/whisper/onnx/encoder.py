"""Runs Whisper's encoder on the frames of a window, which may leave its padding to a summary."""

from nookvox.asr.engines.whisper.onnx import encoder_graph
from nookvox.asr.engines.whisper.onnx.graph import Rows, attention_shape, memory_names
from nookvox.asr.engines.whisper.onnx.padding import Padding
from nookvox.asr.engines.whisper.onnx.weights import Weights
from nookvox.core.workers.onnx_session import open_session, run_long


class Encoder:
    """The encoder of one model."""

    def __init__(self, weights: Weights, threads: int) -> None:
        self._positions = weights.read("encoder/position_encodings/encodings")
        self.window_frames = len(self._positions)
        self.no_padding = Padding.empty(*attention_shape(weights, "encoder"))
        self._convolutions = open_session(encoder_graph.convolutions_graph(weights), threads, keeps_buffers=False)
        self._layers = open_session(encoder_graph.layers_graph(weights), threads, keeps_buffers=False)

    def frames(self, features: Rows) -> Rows:
        """The layers' input, with a row for every two columns of the features."""
        (frames,) = run_long(self._convolutions, {"features": features})
        return frames + self._positions[: len(frames)]

    def encode(self, frames: Rows, padding: Padding) -> Rows:
        return run_long(self._layers, self._inputs(frames, padding), ["encoded"])[0]

    def encode_with_pairs(self, frames: Rows) -> tuple[Rows, list[Rows]]:
        """The encoding of a whole window, and each layer's keys and values."""
        encoded, *pairs = run_long(self._layers, self._inputs(frames, self.no_padding))
        return encoded, pairs

    def _inputs(self, frames: Rows, padding: Padding) -> dict[str, Rows]:
        shares = padding.shares(len(frames), self.window_frames - len(frames))
        arrays = (each for layer in zip(padding.keys, padding.values, shares, strict=True) for each in layer)
        return dict(zip(memory_names("padding", len(shares)), arrays, strict=True), frames=frames)
