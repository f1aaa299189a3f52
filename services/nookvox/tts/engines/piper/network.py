"""A voice's network on onnxruntime: in slices where its graph can be cut, and otherwise whole."""

from itertools import accumulate
from pathlib import Path
from typing import Protocol

import numpy as np
import onnx

from nookvox.core.audio.pcm import Samples
from nookvox.core.workers.onnx_session import Session, open_session
from nookvox.tts.contract import Latent, Tensors
from nookvox.tts.engines.piper.graph import Parts, split

# The decoder takes 0.25 MB a frame and keeps it, and a machine that is slow or busy asks for whole sentences.
MAX_DECODED_FRAMES = 400


class Network(Protocol):
    """A voice's neural network, in two steps: `encode` settles the timing, and `render` makes the sound."""

    context_frames: int
    overhead_frames: float

    def encode(self, inputs: Tensors) -> Latent: ...

    def render(self, latent: Latent, start: int, stop: int) -> Samples:
        """The samples of these frames, as they would be in the whole sentence."""


def load_network(path: Path, frame_samples: int, threads: int, provider: str, *, whole: bool = False) -> Network:
    parts = None if whole else split(onnx.load(path, format="protobuf", load_external_data=False))
    if parts is None:
        return WholeNetwork(open_session(path, threads, provider), frame_samples)
    return SlicedNetwork(parts, threads, provider)


def _run(session: Session, tensors: Tensors) -> Tensors:
    outputs = session.run(None, {tensor.name: tensors[tensor.name] for tensor in session.get_inputs()})
    return {tensor.name: output for tensor, output in zip(session.get_outputs(), outputs, strict=True)}


class WholeNetwork:
    """A network that cannot be cut. `encode` makes all of the sound, and `render` only hands it out."""

    context_frames = 0
    overhead_frames = 0.0

    def __init__(self, session: Session, frame_samples: int) -> None:
        self._session = session
        self._frame_samples = frame_samples

    def encode(self, inputs: Tensors) -> Latent:
        audio = next(iter(_run(self._session, inputs).values())).ravel()
        columns = np.pad(audio, (0, -len(audio) % self._frame_samples)).reshape(-1, self._frame_samples).T
        return Latent(columns.shape[1], {"audio": columns})

    def render(self, latent: Latent, start: int, stop: int) -> Samples:
        return latent.tensors["audio"][:, start:stop].T.ravel()


class SlicedNetwork:
    """A network cut into an encoder and some stages, which run on slices."""

    def __init__(self, parts: Parts, threads: int, provider: str) -> None:
        self._encoder = open_session(parts.encoder, threads, provider)
        self._latent_name = parts.latent
        # A stage needs its own context, and that of the stages after it.
        contexts = list(accumulate(stage.reach_frames for stage in reversed(parts.stages)))[::-1]
        stages = list(zip(parts.stages, contexts, strict=True))
        self._stages = [(open_session(stage.model, threads, provider), context) for stage, context in stages]
        self.context_frames = contexts[0]
        repeated_work = sum(2 * context * stage.work for stage, context in stages)
        self.overhead_frames = repeated_work / sum(stage.work for stage in parts.stages)

    def encode(self, inputs: Tensors) -> Latent:
        tensors = _run(self._encoder, inputs)
        return Latent(tensors[self._latent_name].shape[-1], tensors)

    def render(self, latent: Latent, start: int, stop: int) -> Samples:
        blocks = range(start, stop, MAX_DECODED_FRAMES)
        return np.concatenate([self._render(latent, at, min(stop, at + MAX_DECODED_FRAMES)) for at in blocks])

    def _render(self, latent: Latent, start: int, stop: int) -> Samples:
        for session, context in self._stages:
            first = max(0, start - context)
            latent, start, stop = latent.cut(first, stop + context), start - first, stop - first
            outputs = _run(session, latent.tensors)
            latent = Latent(latent.frames, latent.tensors | outputs)
        (audio,) = outputs.values()
        return audio.reshape(latent.frames, -1)[start:stop].ravel()
