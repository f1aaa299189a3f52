"""Reads the tokenizer in a Whisper model's folder."""

import json
from pathlib import Path

import tokenizers

from nookvox.core.errors import ModelError


def load_vocabulary(folder: Path) -> tokenizers.Tokenizer:
    """The model's tokenizer. Without tokenizer.json it is built from CTranslate2's list, with no download."""
    names = ("tokenizer.json", "vocabulary.json", "vocabulary.txt")
    path = next((folder / name for name in names if (folder / name).exists()), folder / names[0])
    try:
        text = path.read_text(encoding="utf-8")
        if path.name == "tokenizer.json":
            return tokenizers.Tokenizer.from_str(text)
        tokens = json.loads(text) if path.suffix == ".json" else text.removesuffix("\n").split("\n")
    except Exception as error:  # tokenizers raises the bare base class
        raise ModelError(f"cannot read {path}: {error}. Restore it from where the model came.") from None
    ids = {token: index for index, token in enumerate(tokens)}
    # Tokens are numbered in the order in which they were merged.
    halves = ((token[:cut], token[cut:]) for token in tokens for cut in range(1, len(token)))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, [(a, b) for a, b in halves if a in ids and b in ids]))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    return tokenizer
