"""Exclusive locks between threadkeeper's processes."""

import contextlib
from collections.abc import Iterator

from threadkeeper.core.directories import PRIVATE_FILE_MODE, create_private_directory, get_data_directory
from threadkeeper.core.errors import ConflictError
from threadkeeper.core.paths import get_data_path


@contextlib.contextmanager
def hold_file_lock(name: str, timeout_seconds: float, conflict_message: str) -> Iterator[None]:
    """Hold the lock file `name` in the data directory. Raise ConflictError after `timeout_seconds`."""
    from filelock import FileLock, Timeout

    create_private_directory(get_data_directory())
    lock = FileLock(get_data_path(name), mode=PRIVATE_FILE_MODE)
    try:
        lock.acquire(timeout=timeout_seconds)
    except Timeout as error:
        raise ConflictError(conflict_message) from error
    try:
        yield
    finally:
        lock.release()
