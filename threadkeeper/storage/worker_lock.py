"""The lock that admits one worker per user. Hooks import this module, so it cannot use `filelock`.

The system releases the lock when the last descriptor closes. The file holds the latest worker's process ID.
"""

import os
import sys

from threadkeeper.core.directories import PRIVATE_FILE_MODE, create_private_directory, get_state_directory

_PROCESS_ID_WIDTH = 20


def get_worker_lock_path() -> str:
    return os.path.join(get_state_directory(), "worker.lock")


def acquire_worker_lock() -> int | None:
    """Return a descriptor that holds the lock, or None if another process holds it."""
    create_private_directory(get_state_directory())
    descriptor = os.open(get_worker_lock_path(), os.O_RDWR | os.O_CREAT, PRIVATE_FILE_MODE)
    try:
        if sys.platform == "win32":
            import msvcrt

            # Windows locks are mandatory, so the locked byte lies after the process ID.
            os.lseek(descriptor, _PROCESS_ID_WIDTH, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:
        os.close(descriptor)
        return None
    return descriptor


def record_worker_process(descriptor: int, process_id: int) -> None:
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.write(descriptor, str(process_id).ljust(_PROCESS_ID_WIDTH).encode())


def get_worker_process_id() -> int | None:
    """Return the process ID of the running worker, or None. A caller must not rely on that worker to see a new job."""
    if not os.path.exists(get_worker_lock_path()):
        return None
    if (descriptor := acquire_worker_lock()) is not None:
        os.close(descriptor)
        return None
    with open(get_worker_lock_path(), "rb", buffering=0) as stream:
        content = stream.read(_PROCESS_ID_WIDTH).strip()
    return int(content) if content.isdigit() else None
