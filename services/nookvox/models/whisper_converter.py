"""Rewrite a Whisper model from Transformers' safetensors into CTranslate2's format, without PyTorch.

Weights are stored as float16, the precision in which OpenAI trained them. CTranslate2 quantises them on loading.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nookvox.core.errors import ModelError, missing_module

try:
    import ml_dtypes  # noqa: F401  # teaches numpy bfloat16, in which fine-tunes often come
    from ctranslate2.specs import WhisperSpec
    from safetensors import SafetensorError, safe_open
except ImportError as error:
    sys.exit(missing_module(error, "asr"))

SIZES = ("encoder_layers", "encoder_attention_heads", "decoder_layers", "decoder_attention_heads")


class Weights:
    """A model's safetensors files. One tensor is read at a time, so that only the float16 copy is ever whole."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for path in folder.glob("model*.safetensors"):
            try:
                with safe_open(path, "numpy") as file:
                    self._files |= dict.fromkeys(file.keys(), path)
            except SafetensorError as error:
                raise ModelError(f"{path.name} is damaged or cut short ({error}). Restore it.") from None

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> NDArray[np.float16]:
        if name not in self:
            raise ModelError(f"the weights lack {name}. Give a whole Whisper model, not an adapter.")
        with safe_open(self._files[name], "numpy") as file:
            return np.asarray(file.get_tensor(name), np.float16)

    def fill_linear(self, spec: Any, *names: str) -> None:
        """Fill a linear layer from the named ones, stacked. A missing bias, as in key projections, is zero."""
        matrices = [self[f"{name}.weight"] for name in names]
        spec.weight = np.concatenate(matrices)
        spec.bias = np.concatenate(
            [
                self[f"{name}.bias"] if f"{name}.bias" in self else np.zeros(len(matrix), np.float16)
                for name, matrix in zip(names, matrices, strict=True)
            ]
        )

    def fill_norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]


def _fill_stack(weights: Weights, spec: Any, stack: str) -> None:
    spec.position_encodings.encodings = weights[f"{stack}.embed_positions.weight"]
    weights.fill_norm(spec.layer_norm, f"{stack}.layer_norm")
    for number, layer in enumerate(spec.layer):
        at = f"{stack}.layers.{number}"
        attentions = [(layer.self_attention, "self_attn", ["qkv"])]
        if hasattr(layer, "attention"):
            attentions.append((layer.attention, "encoder_attn", ["q", "kv"]))
        for attention, name, groups in attentions:
            weights.fill_norm(attention.layer_norm, f"{at}.{name}_layer_norm")
            for linear, parts in zip(attention.linear, [*groups, ["out"]], strict=True):
                weights.fill_linear(linear, *(f"{at}.{name}.{part}_proj" for part in parts))
        weights.fill_norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
        weights.fill_linear(layer.ffn.linear_0, f"{at}.fc1")
        weights.fill_linear(layer.ffn.linear_1, f"{at}.fc2")


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except ValueError:
        raise ModelError(f"{path.name} is not valid JSON. Restore it.") from None


def _vocabulary(folder: Path, size: int) -> list[str]:
    if tokenizer := _read(folder / "tokenizer.json"):
        ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    else:
        ids = _read(folder / "vocab.json") | _read(folder / "added_tokens.json")
    if "<|notimestamps|>" not in ids:
        raise ModelError("it has no tokenizer. Add tokenizer.json from the model that it was tuned from.")
    tokens = sorted(ids, key=ids.__getitem__)[:size]
    # Older tokenizers leave out the timestamps, which fill the rest in steps of 20 ms.
    return tokens + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(tokens))]


def convert(source: Path, target: Path) -> None:
    config = _read(source / "config.json")
    if config.get("model_type") != "whisper":
        raise ModelError("config.json does not describe a Whisper model.")
    if missing := [name for name in SIZES if name not in config]:
        raise ModelError(f"config.json lacks {', '.join(missing)}. Copy it from the model that this was tuned from.")
    weights = Weights(source)
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    # The largest tensor first, while there is most room for its float32 original.
    embeddings = spec.decoder.embeddings.weight = weights["model.decoder.embed_tokens.weight"]
    tied = "proj_out.weight" not in weights
    spec.decoder.projection.weight = embeddings if tied else weights["proj_out.weight"]
    weights.fill_linear(spec.encoder.conv1, "model.encoder.conv1")
    weights.fill_linear(spec.encoder.conv2, "model.encoder.conv2")
    _fill_stack(weights, spec.encoder, "model.encoder")
    _fill_stack(weights, spec.decoder, "model.decoder")

    tokens = _vocabulary(source, len(embeddings))
    spec.register_vocabulary(tokens)
    generation = config | _read(source / "generation_config.json")
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = list(range(tokens.index("<|startoftranscript|>") + 1, tokens.index("<|translate|>")))
    upper_half = [[layer, head] for layer in range(layers // 2, layers) for head in range(heads)]
    spec.config.alignment_heads = generation.get("alignment_heads") or upper_half

    spec.validate()
    spec.optimize()
    spec.save(str(target))
    if (source / "tokenizer.json").exists():
        shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


if __name__ == "__main__":
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]))
    except ModelError as failure:
        sys.exit(str(failure))
    except OSError as failure:
        sys.exit(f"{failure.strerror}. Check the files, and the room in the data folder.")
