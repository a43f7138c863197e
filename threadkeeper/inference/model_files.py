"""The files of the base model, and the files that the package ships."""

import functools
import hashlib
from pathlib import Path
from typing import NamedTuple

from threadkeeper.core.errors import ThreadkeeperError

BASE_REPOSITORY = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
BASE_REVISION = "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"

ADAPTER_PATH = Path(__file__).parent / "assets" / "adapter.safetensors"
LAYER_GRAPH_PATH = Path(__file__).parent / "assets" / "layer.onnx"

# Increment when a change of the code alters the derived weights or the results, so that both are recomputed.
_FORMAT_VERSION = 1


class ModelMissingError(ThreadkeeperError):
    """A result is not cached, and the model directory has no intact model to compute it."""


class ModelFile(NamedTuple):
    """A file of the base model at `BASE_REVISION`."""

    name: str
    size_bytes: int
    sha256: str

    def has_expected_size(self, path: Path) -> bool:
        """Return whether `path` is a file of this size. It costs one system call."""
        try:
            return path.stat().st_size == self.size_bytes
        except OSError:
            return False

    def has_expected_content(self, path: Path) -> bool:
        """Return whether `path` is a file with this checksum."""
        if not self.has_expected_size(path):
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


TOKENIZER_FILE = ModelFile(
    "tokenizer.json", 16_316_151, "e23095eb61ba944c7be3a5d3e8ec19e37ce7ced0daa03550bde03e83c21b3f8a"
)
WEIGHTS_FILE = ModelFile(
    "model.safetensors", 557_652_046, "7c8e29f1115986d032e92b0fbaa0bdef1062a46f658b08705f237c05014a8541"
)
BASE_FILES = (TOKENIZER_FILE, WEIGHTS_FILE)
DOWNLOAD_SIZE_BYTES = sum(file.size_bytes for file in BASE_FILES)


def is_model_downloaded(model_directory: Path) -> bool:
    """Return whether `model_directory` has every file of the base model, judged by size."""
    return all(file.has_expected_size(model_directory / file.name) for file in BASE_FILES)


@functools.cache
def compute_model_version() -> str:
    """Return an identifier that changes whenever the model's results can change."""
    digest = hashlib.sha256(f"{BASE_REVISION} {_FORMAT_VERSION}".encode())
    for path in (ADAPTER_PATH, LAYER_GRAPH_PATH):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
