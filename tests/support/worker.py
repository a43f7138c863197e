"""Controls the worker of the test's scratch home directory."""

import contextlib
import os
import signal
import time

from threadkeeper.storage.jobs import JobQueue
from threadkeeper.storage.worker_lock import acquire_worker_lock, get_worker_process_id, record_worker_process


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.02)
    return result


def wait_for_worker(timeout=60):
    """Wait until the spawned worker has run every job, apart from those that are due in more than 10 s."""
    queue = JobQueue()
    wait_until(lambda: (due_time := queue.get_next_due_time()) is None or due_time > time.time() + 10, timeout)


def stop_worker():
    """End the worker whose process ID the lock file holds, and any successor."""

    def is_stopped():
        process_id = get_worker_process_id()
        if process_id in (None, os.getpid()):
            return True
        with contextlib.suppress(ProcessLookupError):
            os.kill(process_id, signal.SIGTERM)
        return False

    with contextlib.suppress(OSError):  # A test made the cache directory unusable.
        wait_until(is_stopped)


@contextlib.contextmanager
def block_worker():
    """Hold the worker's lock, so that jobs stay queued."""
    lock = wait_until(acquire_worker_lock)
    record_worker_process(lock, os.getpid())
    try:
        yield
    finally:
        os.close(lock)
