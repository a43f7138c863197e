"""Runs one job at a time, contains its failure, and preempts background work for a new turn."""

import contextlib
import pkgutil
import sqlite3
import threading
import time
from collections.abc import Iterator

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.database import is_environment_error
from threadkeeper.storage.failure_log import log_failure
from threadkeeper.storage.jobs import PRIORITY_BACKLOG, PRIORITY_TURN, Job, JobQueue
from threadkeeper.storage.recovery import run_with_recovery
from threadkeeper.worker.job_kinds import JOB_HANDLERS

MAX_START_COUNT = 2
"""A job that has killed this many workers is dropped."""
PREEMPTION_POLL_SECONDS = 0.25


class JobRunner:
    def __init__(self, queue: JobQueue) -> None:
        self.queue = queue
        self._previous_context: Context | None = None

    def run_next_job(self) -> bool:
        """Return False if no job is due."""
        job = self.queue.start_next_job()
        if job is None:
            return False
        retry_delay = None
        try:
            retry_delay = run_with_recovery(lambda: self._run_job(job))
        except Exception as error:
            log_failure(f"worker {job.kind}", error)
            self._previous_context = None
            if is_environment_error(error) and job.start_count < MAX_START_COUNT:
                return True  # The job stays queued, as after a kill.
        self.queue.finish_job(job, retry_delay)
        return True

    def _run_job(self, job: Job) -> float | None:
        if job.start_count > MAX_START_COUNT:
            raise ThreadkeeperError(f"dropped the job {job.key}, because the worker died on it {MAX_START_COUNT} times")
        handler = pkgutil.resolve_name(JOB_HANDLERS[job.kind])
        context = self._build_context()
        context.job_token = job.token
        with _preempt_for_turns(context) if job.priority >= PRIORITY_BACKLOG else contextlib.nullcontext():
            retry_delay: float | None = handler(context, job.payload)
        return retry_delay

    def _build_context(self) -> Context:
        """Return a new context, which keeps only the model of the previous one."""
        context = Context()
        # The environment names the thread of whichever hook started this process.
        context.calling_thread_id = None
        if self._previous_context and (inference := vars(self._previous_context).get("inference")):
            context.inference = inference
            context.set_deadline(None)
        self._previous_context = context
        return context


@contextlib.contextmanager
def _preempt_for_turns(context: Context) -> Iterator[None]:
    """Move the deadline of `context` to the present as soon as a turn's or a user's job is due."""
    is_finished = threading.Event()

    def watch_queue() -> None:
        with contextlib.suppress(sqlite3.Error, OSError):
            queue = JobQueue()
            while not is_finished.wait(PREEMPTION_POLL_SECONDS):
                due_time = queue.get_next_due_time(PRIORITY_TURN)
                if due_time is not None and due_time <= time.time():
                    context.set_deadline(time.monotonic())

    watcher = threading.Thread(target=watch_queue)
    watcher.start()
    try:
        yield
    finally:
        is_finished.set()
        watcher.join()
