"""The front ends, which turn each 80 ms of audio into one embedding, for any number of streams."""

import copy
import hashlib
import io
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np

from nookvox.core.atomic_write import write_atomically
from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import EngineError, missing_module
from nookvox.core.workers.onnx_session import open_session
from nookvox.wake.contract import STEP_SAMPLES

Embedder = Callable[[Samples], Samples]  # a row of samples for each step, to a row of features for each

HOP_SAMPLES = 160
CONTEXT_SAMPLES = 480  # 8 frames of 512 samples need this much from the step before
FULL_SCALE = 32768  # the models were trained on 16-bit values
MIN_POWER = 1e-10
RANGE_DB = 80
SETTLING_STEPS = 10  # the embedding network sees 76 frames
CACHE_VERSION = 2


class FrontEnd(Protocol):
    """The feature models that all streams share."""

    def new_stream(self) -> Embedder:
        """An embedder for one stream, in the state that follows a long silence."""


class StreamingFrontEnd:
    """nookvox's front end, which computes only the rows of each layer that are new in a step."""

    def __init__(self, bundled_folder: Path, cache_dir: Path) -> None:
        parts = _derived(bundled_folder, cache_dir)
        self._window: Samples = parts["window"] * FULL_SCALE
        self._filters: Samples = parts["filters"]
        self._session = open_session(parts["embedding"].tobytes())
        self._input_names = [tensor.name for tensor in self._session.get_inputs()]
        self._output_names = [tensor.name for tensor in self._session.get_outputs()]
        empty = [np.zeros(tensor.shape, np.float32) for tensor in self._session.get_inputs()[1:]]
        _, self._settled = self._embed(np.zeros(CONTEXT_SAMPLES + SETTLING_STEPS * STEP_SAMPLES, np.float32), empty)

    def new_stream(self) -> Embedder:
        audio = np.zeros(CONTEXT_SAMPLES, np.float32)
        memory = self._settled

        def embed(steps: Samples) -> Samples:
            nonlocal audio, memory
            audio = np.concatenate([audio[-CONTEXT_SAMPLES:], steps.ravel()])
            embeddings, memory = self._embed(audio, memory)
            return embeddings

        return embed

    def _embed(self, audio: Samples, memory: list[Samples]) -> tuple[Samples, list[Samples]]:
        steps = len(audio) // STEP_SAMPLES
        shape, strides = (steps * STEP_SAMPLES // HOP_SAMPLES, len(self._window)), (4 * HOP_SAMPLES, 4)
        spectrum = np.fft.rfft(np.ndarray(shape, np.float32, audio, strides=strides) * self._window)
        bels = np.log10(np.maximum(np.abs(spectrum) ** 2 @ self._filters, MIN_POWER)).reshape(steps, -1)
        # As in the reference, the range is set by each step's own loudest value.
        mel = np.maximum(bels, bels.max(axis=1, keepdims=True) - RANGE_DB / 10) + 2
        inputs = dict(zip(self._input_names, [mel.reshape(1, 1, shape[0], -1), *memory], strict=True))
        embeddings, *memory = self._session.run(self._output_names, inputs)
        return embeddings[0, :, :, 0].T, memory


def _derived(bundled_folder: Path, cache_dir: Path) -> dict[str, Samples]:
    """The streaming model and the mel constants. They are cached, as deriving them loads libraries for good."""
    mel, embedding = (
        (bundled_folder / f"{name}.tflite").read_bytes() for name in ("melspectrogram", "embedding_model")
    )
    path = cache_dir / f"wake-front-end-{CACHE_VERSION}-{hashlib.sha256(mel + embedding).hexdigest()[:16]}.npz"
    with suppress(Exception), np.load(path) as cached:  # numpy and zipfile raise many kinds
        return {name: cached[name] for name in ("window", "filters", "embedding")}
    from nookvox.wake.engines.openwakeword.streaming_graph import mel_constants, streaming_embedding

    window, filters = mel_constants(mel)
    content = io.BytesIO()
    np.savez(content, window=window, filters=filters, embedding=np.frombuffer(streaming_embedding(embedding), np.uint8))
    with suppress(OSError):  # a full or read-only disk only makes the next start slower
        write_atomically(path, content.getvalue())
    content.seek(0)
    return dict(np.load(content))


class PackageFrontEnd:
    """The front end of the openwakeword package, for `--engine openwakeword`."""

    def __init__(self) -> None:
        try:
            from openwakeword.utils import AudioFeatures
        except ImportError as error:
            raise EngineError(missing_module(error, "openwakeword")) from None
        with warnings.catch_warnings(action="ignore"):  # it asks for CUDA whether or not there is any
            self._settled = AudioFeatures()
        for _ in range(SETTLING_STEPS + 1):
            self._settled(np.zeros(STEP_SAMPLES, np.int16))

    def new_stream(self) -> Embedder:
        # Copies share the sessions. Of its buffers, the package changes only this one in place.
        features = copy.copy(self._settled)
        features.raw_data_buffer = features.raw_data_buffer.copy()

        def embed(steps: Samples) -> Samples:
            for step in np.clip(steps * FULL_SCALE, -FULL_SCALE, FULL_SCALE - 1).astype(np.int16):
                features(step)
            return np.asarray(features.get_features(len(steps))[0], np.float32)

        return embed
