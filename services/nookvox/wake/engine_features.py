"""Front ends: from 80 ms of audio to one embedding, for any number of streams."""

import copy
import hashlib
import io
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from nookvox.core.audio import Samples
from nookvox.core.errors import EngineError, missing_module
from nookvox.core.onnx_session import open_session
from nookvox.core.stored import write_atomically
from nookvox.wake.contract import STEP_SAMPLES

Embedder = Callable[[Samples], Samples]

HOP_SAMPLES = 160
CONTEXT_SAMPLES = 480  # 8 frames of 512 samples need this much from the step before
FULL_SCALE = 32768  # the models were trained on 16-bit values
MIN_POWER = 1e-10
RANGE_DB = 80
SETTLING_STEPS = 10  # the embedding network sees 76 frames
CACHE_VERSION = 1


class FrontEnd(Protocol):
    def new_stream(self) -> Embedder:
        """In the state that follows a long silence."""


class StreamingFrontEnd:
    def __init__(self, bundled_folder: Path, cache_dir: Path) -> None:
        parts = _derived(bundled_folder, cache_dir)
        self._window: Samples = parts["window"] * FULL_SCALE
        self._filters: Samples = parts["filters"]
        starts = np.arange(0, STEP_SAMPLES, HOP_SAMPLES)
        self._frame_index = starts[:, None] + np.arange(len(self._window))
        self._session = open_session(parts["embedding"].tobytes())
        self._input_names = [tensor.name for tensor in self._session.get_inputs()]
        self._output_names = [tensor.name for tensor in self._session.get_outputs()]
        self._settled = [np.zeros(tensor.shape, np.float32) for tensor in self._session.get_inputs()[1:]]
        for _ in range(SETTLING_STEPS):
            _, self._settled = self._embed(np.zeros(CONTEXT_SAMPLES + STEP_SAMPLES, np.float32), self._settled)

    def new_stream(self) -> Embedder:
        audio = np.zeros(CONTEXT_SAMPLES + STEP_SAMPLES, np.float32)
        memory = self._settled

        def embed(step: Samples) -> Samples:
            nonlocal memory
            audio[:CONTEXT_SAMPLES] = audio[-CONTEXT_SAMPLES:]
            audio[CONTEXT_SAMPLES:] = step
            embedding, memory = self._embed(audio, memory)
            return embedding

        return embed

    def _embed(self, audio: Samples, memory: list[Samples]) -> tuple[Samples, list[Samples]]:
        spectrum = np.fft.rfft(audio[self._frame_index] * self._window)
        bels = np.log10(np.maximum((spectrum.real**2 + spectrum.imag**2) @ self._filters, MIN_POWER))
        mel = np.maximum(bels, bels.max() - RANGE_DB / 10) + 2
        inputs = dict(zip(self._input_names, [mel[None, None], *memory], strict=True))
        embedding, *memory = self._session.run(self._output_names, inputs)
        return embedding.ravel(), memory


def _derived(bundled_folder: Path, cache_dir: Path) -> dict[str, Samples]:
    """Kept on disk, because deriving needs libraries that would stay in the satellite's memory for good."""
    mel, embedding = (
        (bundled_folder / f"{name}.tflite").read_bytes() for name in ("melspectrogram", "embedding_model")
    )
    path = cache_dir / f"wake-front-end-{CACHE_VERSION}-{hashlib.sha256(mel + embedding).hexdigest()[:16]}.npz"
    try:
        with np.load(path) as cached:
            return dict(cached)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        from nookvox.wake.streaming_graph import mel_constants, streaming_embedding

    window, filters = mel_constants(mel)
    content = io.BytesIO()
    np.savez(content, window=window, filters=filters, embedding=np.frombuffer(streaming_embedding(embedding), np.uint8))
    write_atomically(path, content.getvalue())
    content.seek(0)
    return dict(np.load(content))


class PackageFrontEnd:
    """The openwakeword package's own."""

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

        def embed(step: Samples) -> Samples:
            features(np.clip(step * FULL_SCALE, -FULL_SCALE, FULL_SCALE - 1).astype(np.int16))
            return np.asarray(features.get_features(1).ravel(), np.float32)

        return embed
