"""Reads the weights in a model.bin of CTranslate2, which has no reader of its own in Python."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from nookvox.core.errors import ModelError

FORMAT_VERSIONS = range(4, 7)  # Whisper came to CTranslate2 with version 6
TYPES = (np.float32, np.int8, np.int16, np.int32, np.float16, ml_dtypes.bfloat16)


class Weights:
    """An index of the file's tensors. Each is read when it is asked for, so that the file is never whole in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tensors: dict[str, tuple[int, tuple[int, ...], np.dtype[Any]]] = {}
        with path.open("rb") as file:
            if (version := _number(file, "I")) not in FORMAT_VERSIONS:
                raise ModelError(f"{path} has format version {version}, which this nookvox cannot read. Upgrade it.")
            _text(file), _number(file, "I")  # the kind of model, and its revision
            for _ in range(_number(file, "I")):
                name = _text(file)
                shape = tuple(_number(file, "I") for _ in range(_number(file, "B")))
                kind, size = np.dtype(TYPES[_number(file, "B")]), _number(file, "I")
                self._tensors[name] = (file.tell(), shape, kind)
                file.seek(size, 1)
            for _ in range(_number(file, "I")):
                alias, name = _text(file), _text(file)
                self._tensors[alias] = self._tensors[name]

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def shape(self, name: str) -> tuple[int, ...]:
        return self._tensors[name][1]

    def read(self, name: str, rows: range | None = None) -> NDArray[np.float32]:
        """A tensor, or some of its rows, as float32. That undoes any quantisation in the file."""
        offset, shape, kind = self._tensors[name]
        row_size = int(np.prod(shape[1:]))
        if rows is not None:
            offset, shape = offset + rows.start * row_size * kind.itemsize, (len(rows), *shape[1:])
        values = np.fromfile(self._path, kind, int(np.prod(shape)), offset=offset).reshape(shape).astype(np.float32)
        if (scale := f"{name}_scale") in self:
            # int8 has a scale for each row, and int16 one for the whole tensor.
            values /= self.read(scale, rows)[:, None] if self.shape(scale) else self.read(scale)
        return values


def _number(file: BinaryIO, code: str) -> int:
    return int(struct.unpack(f"<{code}", file.read(struct.calcsize(code)))[0])


def _text(file: BinaryIO) -> str:
    return file.read(_number(file, "H")).rstrip(b"\0").decode()
