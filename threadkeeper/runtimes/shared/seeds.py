"""What the bookmark modules of file-based runtimes share. A seed is a new transcript that holds only the handoff."""

import functools
import json
import os
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from threadkeeper.core.atomic_files import open_atomic_writer, remove_temporary_file
from threadkeeper.core.rotation import ArchiveMember
from threadkeeper.runtimes.shared.transcripts.jsonl import OBJECT_DECODER, decode_record

CHUNK_BYTES = 1024 * 1024
MAX_HEAD_BYTES = 4 * 1024 * 1024
TIME_STEP_SECONDS = 0.002
"""Runtimes compare times in milliseconds."""


def format_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def format_current_time() -> str:
    return format_time(time.time())


def get_time_after(timestamp: float) -> float:
    """Return the current time, or a later one if a runtime would not rank that after `timestamp`."""
    return max(time.time(), timestamp + TIME_STEP_SECONDS)


def encode_records(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)


def write_seed(path: str, content: str, modified_at: float | None = None) -> None:
    if os.path.lexists(path):
        raise FileExistsError(f"{path} already exists; run the command again")
    with open_atomic_writer(path) as stream:
        stream.write(content.encode())
        if modified_at is not None:
            stream.flush()
            os.utime(stream.name, (modified_at, modified_at))


def is_unused_seed(path: str, content: str) -> bool:
    """Return whether `path` holds exactly `content`, so that deleting it loses nothing."""
    encoded = content.encode()
    return os.path.isfile(path) and os.path.getsize(path) == len(encoded) and Path(path).read_bytes() == encoded


def remove_unused_seed(path: str, content: str) -> None:
    remove_temporary_file(path)
    if is_unused_seed(path, content):
        os.unlink(path)


def parse_records(content: bytes) -> Iterator[dict[str, Any]]:
    """Yield the non-empty JSON objects on the lines of `content`, and skip every other line."""
    return filter(None, (decode_record(OBJECT_DECODER, line) for line in content.splitlines()))


def build_file_members(paths: Iterable[str], root_directory: str) -> list[ArchiveMember]:
    """Return one archive member for each of `paths`, named relative to `root_directory`."""
    return [
        ArchiveMember(
            Path(os.path.relpath(path, root_directory)).as_posix(),
            os.path.getsize(path),
            functools.partial(_read_chunks, path),
            path,
        )
        for path in dict.fromkeys(paths)
    ]


def _read_chunks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as stream:
        yield from iter(functools.partial(stream.read, CHUNK_BYTES), b"")
