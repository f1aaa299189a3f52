"""A miniature Whisper with random weights, saved in the ways that fine-tunes are."""

import json

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from rig.tools import MODELS

TINY = MODELS / "models" / "whisper" / "tiny"
WIDTH, VOCABULARY_SIZE = 16, 51865


def _shapes():
    layers = {"encoder.conv1": (WIDTH, 80, 3), "encoder.conv2": (WIDTH, WIDTH, 3)}
    for stack, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        at = f"{stack}.layers.0"
        norms = [f"{stack}.layer_norm", *(f"{at}.{name}_layer_norm" for name in ("final", *attentions))]
        linear = [f"{at}.{name}.{part}_proj" for name in attentions for part in ("q", "k", "v", "out")]
        layers |= dict.fromkeys(norms, (WIDTH,)) | dict.fromkeys([*linear, f"{at}.fc1", f"{at}.fc2"], (WIDTH, WIDTH))
    tables = {"encoder.embed_positions": 1500, "decoder.embed_positions": 448, "decoder.embed_tokens": VOCABULARY_SIZE}
    shapes = {f"model.{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"model.{name}.bias": (WIDTH,) for name in layers if not name.endswith("k_proj")}
    return shapes | {f"model.{name}.weight": (rows, WIDTH) for name, rows in tables.items()}


def save_miniature(folder, dtype="float32", shards=1, tokenizer="tokenizer.json", scale=1 / 256):
    """Every form holds the same numbers: they are exact in bfloat16 and in float16."""
    folder.mkdir(parents=True)
    random, dtype = np.random.default_rng(0), ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype
    tensors = [(name, (random.integers(-64, 64, shape) * scale).astype(dtype)) for name, shape in _shapes().items()]
    for shard in range(shards):
        name = "model" if shards == 1 else f"model-{shard + 1:05}-of-{shards:05}"
        save_file(dict(tensors[shard::shards]), folder / f"{name}.safetensors")
    sizes = {f"{stack}_{size}": 1 for stack in ("encoder", "decoder") for size in ("layers", "attention_heads")}
    (folder / "config.json").write_text(json.dumps({"model_type": "whisper", **sizes}))
    content = (TINY / "tokenizer.json").read_bytes()
    if tokenizer == "tokenizer.json":
        (folder / tokenizer).write_bytes(content)
    elif tokenizer == "vocab.json":
        parts = json.loads(content)
        # Tokenizers of that age have no timestamps.
        added = {token["content"]: token["id"] for token in parts["added_tokens"] if not token["content"][2].isdigit()}
        (folder / tokenizer).write_text(json.dumps(parts["model"]["vocab"]))
        (folder / "added_tokens.json").write_text(json.dumps(added))
    return folder


def files_of(folder, *without):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name not in without}
