"""Loads openWakeWord's word models, which turn the latest embeddings into a score."""

import struct
from pathlib import Path
from typing import Protocol

from pyopen_wakeword import OpenWakeWord

from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import ModelError
from nookvox.core.workers.onnx_session import open_session

EMBEDDING_SIZE = 96
MAX_WINDOW_STEPS = 64
MICRO_BANDS = 40


class WordModel(Protocol):
    """One word's classifier. It keeps no state, so all streams share it."""

    window_steps: int

    def score(self, embeddings: Samples) -> float: ...


class _NeedsManifestError(Exception):
    """The model is a microWakeWord one, and no manifest that could be read names it."""


def load_word(path: Path) -> WordModel:
    try:
        return _OnnxWord(path) if path.suffix.lower() == ".onnx" else _TfliteWord(path)
    except _NeedsManifestError:
        from nookvox.models.micro_manifest import read_micro_manifest  # it brings pydantic, which is 10 MB

        if (manifest := path.with_suffix(".json")).exists():
            read_micro_manifest(manifest)  # raises with what is wrong in it
        raise ModelError(
            f'wake word "{path.stem}": {path} is a microWakeWord model. Put its .json manifest beside it.'
        ) from None
    except Exception as error:  # onnxruntime's exceptions share no base
        cause = error.strerror if isinstance(error, OSError) else str(error).rpartition(" : ")[2].strip().rstrip(".")
        raise ModelError(
            f'wake word "{path.stem}": cannot load {path}: {cause}. Replace it with a whole model.'
        ) from None


def _window_steps(input_shape: list[int], output_shape: list[int]) -> int:
    """How many embeddings a model of these shapes reads. Raise ValueError if it is not a word model."""
    if input_shape[2:] == [MICRO_BANDS]:
        raise _NeedsManifestError
    if len(input_shape) != 3 or input_shape[2] != EMBEDDING_SIZE or not 0 < input_shape[1] <= MAX_WINDOW_STEPS:
        raise ValueError(f"it takes input of shape {input_shape}, not openWakeWord's embeddings")
    if output_shape[-1:] != [1]:
        raise ValueError("it scores several phrases at once")
    return input_shape[1]


class _OnnxWord:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        self._input = self._session.get_inputs()[0]
        self.window_steps = _window_steps(self._input.shape, self._session.get_outputs()[0].shape)

    def score(self, embeddings: Samples) -> float:
        return float(self._session.run(None, {self._input.name: embeddings[None]})[0].item())


class _TfliteWord:
    def __init__(self, path: Path) -> None:
        self.window_steps = _window_steps(*tflite_shapes(path.read_bytes()))
        self._model = OpenWakeWord.from_model(path)

    def score(self, embeddings: Samples) -> float:
        # Given one whole window after a reset it scores once, so that all streams can share it.
        self._model.reset()
        return float(next(iter(self._model.process_streaming(embeddings[None, None]))))


def tflite_shapes(content: bytes) -> tuple[list[int], list[int]]:
    """A model's input and output shapes. It checks the whole file, as TensorFlow Lite crashes on a short one."""
    import tflite

    if content[4:8] != b"TFL3":
        raise ValueError("it is not a TensorFlow Lite file")
    try:
        model = tflite.Model.GetRootAsModel(content, 0)
        for index in range(model.BuffersLength()):
            model.Buffers(index).DataAsNumpy()
        for index in range(model.OperatorCodesLength()):
            model.OperatorCodes(index).BuiltinCode()
        graph = model.Subgraphs(0)
        first, last = (graph.Tensors(index).ShapeAsNumpy().tolist() for index in (graph.Inputs(0), graph.Outputs(0)))
    except (struct.error, ValueError, TypeError):
        raise ValueError("it is damaged or cut short") from None
    return first, last
