"""Keeps a model's summary of the padding in the cache folder, because making it takes seconds."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from nookvox.asr.engines.whisper.onnx.padding import Padding
from nookvox.core.atomic_write import write_atomically

VERSION = 1  # raise it with any change to what the summary holds

Paddings = tuple[Padding, Padding]  # for the encoder's layers and for the decoder's


def cached_paddings(cache_dir: Path | None, model_file: Path, make: Callable[[], Paddings]) -> Paddings:
    """The stored summary of this model. If it is missing, damaged or of another file, it is made and stored."""
    if cache_dir is None:
        return make()
    status, name = model_file.stat(), hashlib.sha256(bytes(model_file.resolve())).hexdigest()[:16]
    path, stamp = cache_dir / f"whisper-padding-{name}.npz", [VERSION, status.st_size, status.st_mtime_ns]
    with suppress(Exception), path.open("rb") as file:  # numpy and zipfile raise many kinds
        made_for, *arrays = np.load(file).values()
        if made_for.tolist() == stamp:
            return Padding(*arrays[:3]), Padding(*arrays[3:])
    paddings, content = make(), io.BytesIO()
    np.savez(content, stamp, *paddings[0], *paddings[1])
    with suppress(OSError):  # a full or read-only disk only makes the next start slower
        write_atomically(path, content.getvalue())
    return paddings
