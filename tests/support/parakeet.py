"""A miniature Parakeet with random weights, in the files in which NVIDIA publishes the real one."""

import json

import numpy as np
from safetensors.numpy import save

WIDTH, MELS, CHANNELS, DURATIONS = 16, 128, 4, 5
TOKENS = ("<unk>", "<|fr|>", "▁да", "▁ja")  # then the blank


def _shapes():
    at, sampling = "encoder.layers.0", "encoder.subsampling"
    layers = {f"{sampling}.layers.{number}": (CHANNELS, 1, 3, 3) for number in (0, 2, 5)}
    layers |= {f"{sampling}.layers.{number}": (CHANNELS, CHANNELS, 1, 1) for number in (3, 6)}
    layers[f"{sampling}.linear"] = (WIDTH, CHANNELS * MELS // 8)
    norms = ("norm_feed_forward1", "norm_self_att", "norm_conv", "norm_feed_forward2", "norm_out", "conv.norm")
    layers |= {f"{at}.{name}": (WIDTH,) for name in norms}
    square = [f"{at}.feed_forward{half}.linear{number}" for half in (1, 2) for number in (1, 2)]
    square += [f"{at}.self_attn.{name}_proj" for name in ("q", "k", "v", "o", "relative_k")]
    layers |= dict.fromkeys([*square, "encoder_projector", "decoder.decoder_projector"], (WIDTH, WIDTH))
    convolutions = {"pointwise_conv1": (2 * WIDTH, WIDTH, 1), "pointwise_conv2": (WIDTH, WIDTH, 1)}
    layers |= {f"{at}.conv.{name}": shape for name, shape in (convolutions | {"depthwise_conv": (WIDTH, 1, 9)}).items()}
    layers["joint.head"] = (len(TOKENS) + 1 + DURATIONS, WIDTH)
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    shapes |= {f"{at}.self_attn.bias_{name}": (2, WIDTH // 2) for name in "uv"}
    shapes |= {f"{at}.conv.norm.running_{name}": (WIDTH,) for name in ("mean", "var")}
    shapes |= {f"decoder.lstm.weight_{kind}_l0": (4 * WIDTH, WIDTH) for kind in ("ih", "hh")}
    return shapes | {"decoder.embedding.weight": (len(TOKENS) + 1, WIDTH)}


def published_files():
    """It says "да" every four frames, whatever it hears. Its second choice is "ja"."""
    random = np.random.default_rng(0)
    tensors = {name: random.uniform(0, 0.05, shape).astype(np.float32) for name, shape in _shapes().items()}
    tensors["joint.head.bias"][[2, 3, -1]] = 20, 10, 10
    encoder = {"hidden_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": 1, "num_mel_bins": MELS}
    encoder |= {"subsampling_factor": 8, "subsampling_conv_channels": CHANNELS, "scale_input": False}
    config = {"encoder_config": encoder, "durations": list(range(DURATIONS)), "blank_token_id": len(TOKENS)}
    config |= {"num_decoder_layers": 1, "decoder_hidden_size": WIDTH}
    tokenizer = {"model": {"vocab": {token: number for number, token in enumerate(TOKENS)}}}
    documents = {"config.json": config, "tokenizer.json": tokenizer}
    return {name: json.dumps(each).encode() for name, each in documents.items()} | {"model.safetensors": save(tensors)}
