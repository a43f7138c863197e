"""Lets a command that changes nothing run where threadkeeper's directories are not writable, as in a sandbox."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator

from threadkeeper.core.directories import (
    PRIVATE_FILE_MODE,
    create_private_directory,
    get_cache_directory,
    get_data_directory,
    get_state_directory,
)
from threadkeeper.runtimes.shared.databases import build_read_only_uri
from threadkeeper.storage import database

MAX_COPY_MEMORY_KIB = 32 * 1024
"""Past this size, SQLite moves a copy to an unlinked temporary file."""


@contextlib.contextmanager
def tolerate_read_only_storage() -> Iterator[None]:
    """Unless all three directories are writable, open each database in the block as a temporary copy.

    Databases refer to each other's rows, so either all of them keep the block's writes or none does.
    """
    database.connect_copy = None if is_storage_writable() else _connect_copy
    try:
        yield
    finally:
        database.connect_copy = None


def is_storage_writable() -> bool:
    """Create a file in each directory, because `os.access` does not reflect every sandbox."""
    try:
        for directory in (get_data_directory(), get_state_directory(), get_cache_directory()):
            create_private_directory(directory)
            path = os.path.join(directory, f".probe-{os.urandom(8).hex()}")
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, PRIVATE_FILE_MODE))
            os.unlink(path)
    except OSError:
        return False
    return True


def _connect_copy(path: str, timeout: float) -> database.Connection:
    copy = sqlite3.connect("", autocommit=True, factory=database.Connection)
    copy.execute(f"PRAGMA cache_size = -{MAX_COPY_MEMORY_KIB}")
    if os.path.exists(path):
        # Without a write-ahead log, no writer has the file open, and SQLite must not try to create one.
        uri = build_read_only_uri(path, is_immutable=not os.path.exists(f"{path}-wal"))
        with contextlib.closing(sqlite3.connect(uri, timeout=timeout, uri=True)) as source:
            source.backup(copy)
    return copy
