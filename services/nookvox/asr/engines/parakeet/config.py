"""The config that the Parakeet engine is built from, and the files of a model in onnx-asr's format."""

from dataclasses import dataclass
from pathlib import Path

MODEL_TYPE = "nemo-conformer-tdt"
ENCODER, DECODER = "encoder-model", "decoder_joint-model"
CONFIG, VOCABULARY = "config.json", "vocab.txt"
# Those of the multilingual model, whose vocabulary names many more.
EUROPEAN_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"


@dataclass(frozen=True)
class ParakeetConfig:
    """The model's folder, the plan, and the user's settings."""

    folder: Path
    threads: int = 1
    word_check: bool = True
