"""Reads the weights in a model.bin of CTranslate2, which has no reader of its own in Python."""

import math
import struct
import weakref
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

FORMAT_VERSIONS = range(4, 7)  # Whisper came to CTranslate2 with version 6
TYPES = (np.float32, np.int8, np.int16, np.int32, np.float16, ml_dtypes.bfloat16)


class Weights:
    """An index of the file's tensors. Each is read when it is asked for, so that the file is never whole in memory."""

    def __init__(self, path: Path) -> None:
        # It stays open, so that a model which is removed or replaced goes on working.
        self._file = file = path.open("rb")
        weakref.finalize(self, file.close)
        self._tensors: dict[str, tuple[int, tuple[int, ...], np.dtype[Any]]] = {}
        if (version := _number(file, "I")) not in FORMAT_VERSIONS:
            raise ValueError(f"it is no model of CTranslate2, or has a format that is too new ({version})")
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
            if f"{name}_scale" in self:
                self._tensors.setdefault(f"{alias}_scale", self._tensors[f"{name}_scale"])

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def shape(self, name: str) -> tuple[int, ...]:
        return self._tensors[name][1]

    def read(self, name: str, rows: range | None = None) -> NDArray[np.float32]:
        """A tensor, or some of its rows, as float32. That undoes any quantisation in the file."""
        offset, shape, kind = self._tensors[name]
        row_size = math.prod(shape[1:])
        if rows is not None:
            offset, shape = offset + rows.start * row_size * kind.itemsize, (len(rows), *shape[1:])
        self._file.seek(offset)
        values = (
            np.frombuffer(self._file.read(math.prod(shape) * kind.itemsize), kind).reshape(shape).astype(np.float32)
        )
        if (scale := f"{name}_scale") in self:
            # int8 has a scale for each row, and int16 one for the whole tensor.
            values /= (
                self.read(scale, rows).reshape(-1, *[1] * (len(shape) - 1)) if self.shape(scale) else self.read(scale)
            )
        return values


def _number(file: BinaryIO, code: str) -> int:
    if len(packed := file.read(size := struct.calcsize(code))) < size:
        raise ValueError("it is cut short")
    return int(struct.unpack(f"<{code}", packed)[0])


def _text(file: BinaryIO) -> str:
    return file.read(_number(file, "H")).rstrip(b"\0").decode()
