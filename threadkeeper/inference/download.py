"""Download the base model. A download resumes after an interruption, and concurrent downloads run in sequence.

huggingface_hub is not used, because it starts an interrupted file over.
"""

import http.client
import os
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock

from threadkeeper.core.directories import create_private_directory, get_cache_directory
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.inference.model_files import BASE_FILES, BASE_REPOSITORY, BASE_REVISION, ModelFile

_DEFAULT_ENDPOINT = "https://huggingface.co"
_DEFAULT_TIMEOUT_SECONDS = 60
_ATTEMPT_COUNT = 3
_CHUNK_SIZE_BYTES = 1 << 18


class DownloadError(ThreadkeeperError):
    """A file of the model could not be downloaded intact."""


class _RequestError(Exception):
    """A network failure, which is retried, unlike a failure to write the file."""


def get_endpoint() -> str:
    """Return the URL of the Hugging Face hub, or of the mirror in `HF_ENDPOINT`."""
    return (os.environ.get("HF_ENDPOINT") or _DEFAULT_ENDPOINT).rstrip("/")


def download_model(model_directory: Path, on_progress: Callable[[int, int], None] | None = None) -> None:
    """Download the files that are missing or corrupt, and build the derived weights. See `download_files`."""
    from threadkeeper.inference.model import Model

    download_files(model_directory, BASE_FILES, on_progress)
    Model(model_directory).load_layers("relation")


def download_files(
    model_directory: Path, files: Sequence[ModelFile], on_progress: Callable[[int, int], None] | None = None
) -> None:
    """Download those of `files` that `model_directory` lacks. A file gets its name only after its checksum matched.

    `on_progress` receives the numbers of received and of all bytes, and is not called if nothing is missing.
    """
    try:
        missing_files = [file for file in files if not file.has_expected_content(model_directory / file.name)]
        if not missing_files:
            return
        if model_directory.is_relative_to(get_cache_directory()):
            create_private_directory(get_cache_directory())  # It will also hold the index of the user's messages.
        model_directory.mkdir(parents=True, exist_ok=True)
        total_bytes = sum(file.size_bytes for file in missing_files)
        completed_bytes = 0

        def report_progress(received_bytes: int) -> None:
            if on_progress:
                on_progress(completed_bytes + received_bytes, total_bytes)

        report_progress(0)
        with FileLock(model_directory / "download.lock"):
            for file in missing_files:
                # The process that held the lock may have downloaded the file.
                if not file.has_expected_content(model_directory / file.name):
                    _download_file(file, model_directory / file.name, report_progress)
                report_progress(file.size_bytes)
                completed_bytes += file.size_bytes
    except OSError as error:
        raise DownloadError(
            f"Cannot store the model in {model_directory}: {error}. "
            "Set THREADKEEPER_MODEL_DIR to a writable directory with 700 MB of free space."
        ) from error


def _download_file(file: ModelFile, path: Path, report_progress: Callable[[int], None]) -> None:
    url = f"{get_endpoint()}/{BASE_REPOSITORY}/resolve/{BASE_REVISION}/{file.name}"
    partial_path = path.with_name(f"{path.name}.partial")
    path.unlink(missing_ok=True)
    is_resumed = partial_path.exists()
    _complete_partial_file(url, partial_path, file.size_bytes, report_progress)
    if file.has_expected_content(partial_path):
        partial_path.replace(path)
        return
    partial_path.unlink()
    if not is_resumed:
        raise DownloadError(
            f"{url} does not have the SHA-256 {file.sha256}. Retry, or set HF_ENDPOINT to another mirror."
        )
    _download_file(file, path, report_progress)  # The part that an earlier run left may have been the corrupt one.


def _complete_partial_file(url: str, path: Path, size_bytes: int, report_progress: Callable[[int], None]) -> None:
    """Append to `path` until it has `size_bytes`. Only attempts that do not extend it count against the limit."""
    failure_count = 0
    with path.open("ab") as output:
        while (offset := output.tell()) < size_bytes:
            reason: object = f"the response ended after {offset} of {size_bytes} bytes"
            try:
                for chunk in _request_chunks(url, offset, size_bytes):
                    output.write(chunk)
                    report_progress(output.tell())
            except _RequestError as error:
                reason = error
            failure_count = failure_count + 1 if output.tell() == offset else 0
            if failure_count == _ATTEMPT_COUNT:
                raise DownloadError(
                    f"Cannot download {url}: {reason}. Run `threadkeeper model download` to resume. "
                    "If that host is unreachable, set HF_ENDPOINT to a mirror of the Hugging Face hub."
                )


def _request_chunks(url: str, offset: int, size_bytes: int) -> Iterator[bytes]:
    """Yield the content of `url` from `offset` to at most `size_bytes`, even if the server ignores ranges."""
    headers = {"User-Agent": "threadkeeper"} | ({"Range": f"bytes={offset}-"} if offset else {})
    try:
        timeout = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or _DEFAULT_TIMEOUT_SECONDS)
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=timeout) as response:
            position = offset if response.status == HTTPStatus.PARTIAL_CONTENT else 0
            while chunk := response.read(min(_CHUNK_SIZE_BYTES, size_bytes - position)):
                yield chunk[max(0, offset - position) :]
                position += len(chunk)
    except urllib.error.HTTPError as error:
        error.close()
        raise _RequestError(error) from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise _RequestError(error) from error
