"""Arrays derived from the base model and the adapter, which the model directory stores so that loading is fast."""

import contextlib
import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadkeeper.inference import architecture
from threadkeeper.inference.model_files import (
    ADAPTER_PATH,
    BASE_FILES,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    ModelMissingError,
    compute_model_version,
)
from threadkeeper.inference.quantization import quantize_weight
from threadkeeper.inference.tensors import TensorFile
from threadkeeper.inference.tokenizer import Tokenizer, read_vocabulary

type Arrays = dict[str, NDArray[Any]]

_MEMBER_COUNT_OFFSET = -12
"""From the end of a zip archive without a comment."""


class DerivedArrays:
    """Loads derived arrays, and rebuilds those that are missing, corrupt or of another version.

    Each file is replaced atomically, so concurrent processes need no lock. In a read-only directory, the rebuilt arrays
    are used without being stored.
    """

    def __init__(self, model_directory: Path) -> None:
        self._model_directory = model_directory
        self._directory = model_directory / "derived" / compute_model_version()
        self._is_base_verified = False

    def load_tokenizer(self) -> Tokenizer:
        """Return the tokenizer."""
        arrays = self._load_arrays("vocabulary", lambda: _build_vocabulary(self._model_directory / TOKENIZER_FILE.name))
        return Tokenizer(arrays["pieces"].tobytes().decode().split("\0"), arrays["scores"].tolist())

    def load_layer(self, layer_index: int) -> Arrays:
        """Return the initializers of the layer graph for the layer at `layer_index`."""
        base_path = self._model_directory / WEIGHTS_FILE.name
        return self._load_arrays(
            f"layer-{layer_index:02}", lambda: build_layer(TensorFile(base_path), TensorFile(ADAPTER_PATH), layer_index)
        )

    def _load_arrays(self, name: str, build_arrays: Callable[[], Arrays]) -> Arrays:
        path = self._directory / f"{name}.npz"
        with contextlib.suppress(Exception):  # `zipfile` has no common base class for what a corrupt archive raises.
            return _read_arrays(path)
        self._verify_base()
        arrays = build_arrays()
        with contextlib.suppress(OSError):
            self._store_arrays(path, arrays)
        return arrays

    def _verify_base(self) -> None:
        if self._is_base_verified:
            return
        for file in BASE_FILES:
            if not file.has_expected_content(path := self._model_directory / file.name):
                raise ModelMissingError(f"{path} is corrupt. Run `threadkeeper model download` to replace it.")
        self._is_base_verified = True

    def _store_arrays(self, path: Path, arrays: Arrays) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        for sibling in self._directory.parent.iterdir():
            if sibling != self._directory:
                shutil.rmtree(sibling, ignore_errors=True)
        # A temporary directory rather than a temporary file, whose mode would hide a shared model from other users.
        with tempfile.TemporaryDirectory(dir=self._directory) as temporary_directory:
            temporary_path = Path(temporary_directory, path.name)
            np.savez(temporary_path, allow_pickle=False, **arrays)
            temporary_path.replace(path)


def build_layer(base: TensorFile, adapter: TensorFile | None, layer_index: int) -> Arrays:
    """Merge `adapter` into a layer of `base`, and return the quantized initializers of the layer graph."""
    arrays: Arrays = {}
    for name in architecture.PROJECTIONS:
        weight, arrays[f"{name}.bias"] = architecture.read_layer_module(base, layer_index, name)
        prefix = f"layers.{layer_index}.{name}"
        if adapter and f"{prefix}.up" in adapter:
            weight += adapter.read_tensor(f"{prefix}.up") @ adapter.read_tensor(f"{prefix}.down")
        arrays[f"{name}.levels"], arrays[f"{name}.scales"] = quantize_weight(weight)
    for name in architecture.NORMALIZATIONS:
        arrays[f"{name}.weight"], arrays[f"{name}.bias"] = architecture.read_layer_module(base, layer_index, name)
    arrays["position_queries"], keys = architecture.compute_position_tables(base, layer_index)
    # Mirrored around the center column, so that the graph selects from both tables with the same slices.
    arrays["position_keys"] = np.ascontiguousarray(np.roll(keys[..., ::-1], 1, axis=-1))
    return arrays


def _read_arrays(path: Path) -> Arrays:
    """`np.load` would parse a member's header before it checks the CRC, and skip the check if the shape has shrunk."""
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        arrays = {name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()}
        # The directory has no CRC, so damage in it can hide members.
        file.seek(_MEMBER_COUNT_OFFSET, io.SEEK_END)
        if len(arrays) != int.from_bytes(file.read(2), "little"):
            raise zipfile.BadZipFile(f"{path} lacks a member")
    return arrays


def _build_vocabulary(path: Path) -> Arrays:
    pieces, scores = read_vocabulary(path)
    return {"pieces": np.frombuffer("\0".join(pieces).encode(), np.uint8), "scores": np.array(scores, np.float32)}
