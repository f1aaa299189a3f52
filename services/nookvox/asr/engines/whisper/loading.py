"""Loads a Whisper model on the runtime that suits it."""

from typing import Any

from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.ctranslate2_model import CTranslate2Model
from nookvox.asr.engines.whisper.model import WhisperModel
from nookvox.asr.engines.whisper.onnx.model import OnnxModel
from nookvox.asr.engines.whisper.onnx.weights import Weights
from nookvox.core.errors import ModelError, NookvoxError

MAX_ONNX_WIDTH = 768  # that of small. Building the graphs of a larger model would take gigabytes


def load_model(config: WhisperConfig) -> WhisperModel[Any]:
    """onnxruntime runs the smaller models in int8 on a CPU, and CTranslate2 runs all else."""
    file = config.folder / "model.bin"
    print("loading", file, flush=True)  # names the file if a library crashes on it
    if config.device != "cpu":
        return CTranslate2Model(config)
    try:
        if config.compute_type.startswith("int8"):
            weights = Weights(file)
            if weights.shape("decoder/embeddings/weight")[1] <= MAX_ONNX_WIDTH:
                return OnnxModel(config, weights)
        return CTranslate2Model(config)
    except (NookvoxError, MemoryError):
        raise
    except Exception as error:  # the libraries' exceptions share no base
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise ModelError(f"cannot load {file}: {cause}. Restore the model, or choose another.") from None
