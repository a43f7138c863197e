"""Atomic, durable file replacement."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from threadkeeper.core.directories import PRIVATE_FILE_MODE, create_private_directory
from threadkeeper.core.errors import ThreadkeeperError

SHARED_FILE_MODE = 0o666
"""The mode of a new file that is not private, before the umask applies."""


def get_temporary_path(path: str) -> str:
    """Return the name under which `path` is written. It is fixed, so that recovery can remove what a crash left."""
    directory, name = os.path.split(os.path.realpath(path))
    return os.path.join(directory, f".{name}.threadkeeper-tmp")


def remove_temporary_file(path: str) -> None:
    # On a read-only file system, `unlink` fails with EROFS even if the file does not exist.
    if os.path.lexists(temporary_path := get_temporary_path(path)):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary_path)


def require_replaceable_file(path: str) -> None:
    """Raise ThreadkeeperError if replacing the user's file `path` would bypass its mode or detach a hard link."""
    try:
        status = os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return
    if not status.st_mode & stat.S_IWUSR:
        raise ThreadkeeperError(f"{path} is read-only; make it writable and run the command again")
    if stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
        raise ThreadkeeperError(
            f"{path} has {status.st_nlink} hard links, which an atomic write would separate; "
            "edit it by hand, or replace the other links with symlinks"
        )


@contextlib.contextmanager
def open_atomic_writer(path: str, new_file_mode: int = PRIVATE_FILE_MODE) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` on success. The caller excludes other writers of `path`.

    A symlink is followed, and an existing file keeps its mode and owner.
    """
    target = os.path.realpath(path)
    if new_file_mode == PRIVATE_FILE_MODE:
        create_private_directory(os.path.dirname(target))
    else:
        os.makedirs(os.path.dirname(target), exist_ok=True)
    temporary_path = get_temporary_path(target)
    remove_temporary_file(target)
    try:
        with open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, new_file_mode)) as stream:
            _copy_permissions(target, temporary_path)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary_path, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            remove_temporary_file(target)
        if isinstance(error, OSError) and error.errno and error.filename in (None, temporary_path):
            raise OSError(error.errno, error.strerror, target) from error
        raise
    _sync_directory(os.path.dirname(target))


def write_file_atomically(path: str, content: bytes, new_file_mode: int = PRIVATE_FILE_MODE) -> None:
    with open_atomic_writer(path, new_file_mode) as stream:
        stream.write(content)


def _sync_directory(directory: str) -> None:
    """Make a rename survive a power failure. Windows cannot open a directory, and the rename stands regardless."""
    with contextlib.suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _copy_permissions(source: str, destination: str) -> None:
    try:
        status = os.stat(source)
    except FileNotFoundError:
        return
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):
            os.chown(destination, status.st_uid, status.st_gid)
    os.chmod(destination, stat.S_IMODE(status.st_mode))
