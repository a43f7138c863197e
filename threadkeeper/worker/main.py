"""The worker process: one per user, at low priority, and gone when no job is due soon."""

import contextlib
import os
import sys
import time

from threadkeeper.core.directories import get_state_directory
from threadkeeper.hook.spawn import spawn_worker
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.storage.recovery import contain_failure
from threadkeeper.storage.worker_lock import acquire_worker_lock, get_worker_lock_path, record_worker_process

NICE_INCREMENT = 10
POLL_SECONDS = 0.2
MAX_LOADED_WAIT_SECONDS = 5
"""For a longer wait, a process that has loaded the model is replaced by a new one."""
WAIT_HORIZON_SECONDS = 15 * 60
"""A job that is due later stays queued until a hook starts the next worker."""
MAX_LIFETIME_SECONDS = 6 * 3600
"""After this time a worker no longer waits, so a job that always asks for a retry cannot make it a daemon."""


def main() -> None:
    try:
        lock = int(sys.argv[1]) if len(sys.argv) > 1 else acquire_worker_lock()
        if lock is not None:
            _detach_process(lock)
            run_worker(lock)
    except Exception as error:
        contain_failure("worker", error)


def run_worker(lock: int | None) -> None:
    """Run jobs while holding the descriptor `lock`, and release it."""
    exit_time = time.time() + MAX_LIFETIME_SECONDS
    while lock is not None:
        record_worker_process(lock, os.getpid())
        needs_successor = _drain_queue(lock, exit_time)
        os.close(lock)
        # A hook that queued a job after the last look at the queue found the lock held, and started no worker.
        if _get_wait_seconds(JobQueue(), exit_time) is None:
            return
        if needs_successor:
            spawn_worker()
            return
        lock = acquire_worker_lock()


def is_model_loaded() -> bool:
    return "onnxruntime" in sys.modules


def _drain_queue(lock: int, exit_time: float) -> bool:
    """Run jobs until none is due soon. Return whether a new process must take over."""
    runner = None
    # The queue is opened each time, because another process may have replaced its damaged file.
    while (wait_seconds := _get_wait_seconds(queue := JobQueue(), exit_time)) is not None:
        if not os.path.exists(path := get_worker_lock_path()) or not os.path.samestat(os.stat(path), os.fstat(lock)):
            return True  # The state directory was deleted, with this lock.
        if wait_seconds > MAX_LOADED_WAIT_SECONDS and is_model_loaded():
            return True
        if runner is None and wait_seconds <= POLL_SECONDS:
            from threadkeeper.worker.runner import JobRunner

            runner = JobRunner(queue)
        if runner:
            runner.queue = queue
        if runner is None or not runner.run_next_job():
            time.sleep(min(wait_seconds, POLL_SECONDS))
    return False


def _get_wait_seconds(queue: JobQueue, exit_time: float) -> float | None:
    """Return the time until the next job is due, or None if this process should not wait for it."""
    due_time, now = queue.get_next_due_time(), time.time()
    if due_time is None or due_time > max(now, min(now + WAIT_HORIZON_SECONDS, exit_time)):
        return None
    return max(due_time - now, 0.0)


def _detach_process(lock: int) -> None:
    """Release what the runtime passed down: its directory, its descriptors and its priority."""
    os.chdir(get_state_directory())
    os.set_inheritable(lock, False)
    if sys.platform != "win32":
        os.closerange(3, lock)
        os.closerange(lock + 1, 1024)
        with contextlib.suppress(OSError):
            os.nice(NICE_INCREMENT)
