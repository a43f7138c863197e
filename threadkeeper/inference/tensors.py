"""Read single tensors and rows from a safetensors file without loading or mapping the file."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float32]

_DTYPES: dict[str, np.dtype[np.floating]] = {"F16": np.dtype("<f2"), "F32": np.dtype("<f4")}


class TensorFile:
    """A safetensors file whose floating-point tensors are returned as float32."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            header_size = int.from_bytes(file.read(8), "little")
            self._entries = json.loads(file.read(header_size))
        self._data_offset = 8 + header_size

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def read_tensor(self, name: str) -> FloatArray:
        """Return the whole tensor `name`."""
        dtype, shape, offset = self._locate_tensor(name)
        values = np.fromfile(self._path, dtype, count=int(np.prod(shape)), offset=offset)
        return values.reshape(shape).astype(np.float32)

    def read_rows(self, name: str, indexes: Iterable[int]) -> FloatArray:
        """Return the rows of the matrix `name` at `indexes`.

        A memory map would be simpler, but the kernel maps many pages around each row, and they count as process memory.
        """
        dtype, (_, column_count), offset = self._locate_tensor(name)
        row_size = column_count * dtype.itemsize
        rows = bytearray()
        with self._path.open("rb", buffering=0) as file:
            for index in indexes:
                file.seek(offset + index * row_size)
                rows += file.read(row_size)
        return np.frombuffer(rows, dtype).reshape(-1, column_count).astype(np.float32)

    def _locate_tensor(self, name: str) -> tuple[np.dtype[np.floating], list[int], int]:
        entry = self._entries[name]
        return _DTYPES[entry["dtype"]], entry["shape"], self._data_offset + entry["data_offsets"][0]
