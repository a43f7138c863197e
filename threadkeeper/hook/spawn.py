"""Starts the worker as a detached process."""

import os
import sys

from threadkeeper.storage.worker_lock import acquire_worker_lock, record_worker_process

# -P: the current directory may be an untrusted repository, whose modules must not be imported.
_WORKER_ARGUMENTS = ("-P", "-m", "threadkeeper.worker")


def spawn_worker() -> None:
    """Start a worker for the jobs that are already queued, unless one is running. Return at once."""
    lock = acquire_worker_lock()
    if lock is None:
        return
    command = [sys.executable, *_WORKER_ARGUMENTS]
    if sys.platform == "win32":
        import subprocess

        # A child cannot inherit a Windows file lock, so the worker acquires its own.
        os.close(lock)
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.IDLE_PRIORITY_CLASS
        null = subprocess.DEVNULL
        subprocess.Popen(command, stdin=null, stdout=null, stderr=null, creationflags=flags)
    else:
        try:
            # The worker inherits the lock, so concurrent hooks start one process between them.
            os.set_inheritable(lock, True)
            # A runtime waits until the hook's pipes close, so the worker must not hold them.
            redirections = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in range(3)]
            command.append(str(lock))
            # Its own process group keeps it from the signals that end the hook or the terminal.
            process_id = os.posix_spawn(sys.executable, command, None, file_actions=redirections, setpgroup=0)
            record_worker_process(lock, process_id)
        finally:
            os.close(lock)
