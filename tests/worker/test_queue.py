import os
import time

import pytest

from tests.support.hooks import HookClient, run_hook_process
from tests.support.worker import block_worker, wait_for_worker, wait_until
from threadkeeper.hook.spawn import spawn_worker
from threadkeeper.storage.failure_log import read_failures
from threadkeeper.storage.jobs import PRIORITY_MAINTENANCE, PRIORITY_TURN, PRIORITY_USER, JobQueue
from threadkeeper.storage.notifications.store import NotificationStore
from threadkeeper.storage.worker_lock import acquire_worker_lock, get_worker_process_id
from threadkeeper.worker import main, runner


@pytest.fixture
def run_jobs(monkeypatch):
    """Return a function that drains the queue in this process, with one handler for every job."""

    def drain_queue(handler):
        monkeypatch.setitem(runner.JOB_HANDLERS, "test", "test")
        monkeypatch.setattr(runner.pkgutil, "resolve_name", lambda _: handler)
        main.run_worker(acquire_worker_lock())

    return drain_queue


def test_jobs_run_by_priority_and_duplicates_merge(run_jobs):
    queue, names = JobQueue(), []
    for name, priority in [("a", PRIORITY_MAINTENANCE), ("b", PRIORITY_MAINTENANCE), ("c", PRIORITY_TURN)]:
        queue.enqueue_job("test", {"name": name}, priority=priority)
    queue.enqueue_job("test", {"name": "b"}, priority=PRIORITY_USER)
    run_jobs(lambda _, payload: names.append(payload["name"]))
    assert names == ["b", "c", "a"]


def test_job_queued_while_its_twin_runs_is_not_lost():
    queue = JobQueue()
    queue.enqueue_job("test", {})
    job = queue.start_next_job()
    queue.enqueue_job("test", {})
    queue.finish_job(job)
    assert len(queue.list_jobs()) == 1


def test_worker_waits_for_a_retry_but_not_for_a_distant_job(run_jobs):
    def count_runs(_, payload):
        payload["count"] += 1
        return 0.05 if payload["count"] < 3 else 86_400

    JobQueue().enqueue_job("test", {"count": 0})
    run_jobs(count_runs)
    assert [job.payload for job in JobQueue().list_jobs()] == [{"count": 3}]


def test_worker_stops_waiting_at_the_end_of_its_lifetime(run_jobs, monkeypatch):
    monkeypatch.setattr(main, "MAX_LIFETIME_SECONDS", 0.2)
    JobQueue().enqueue_job("test", {})
    run_jobs(lambda *_: 0.05)
    assert len(JobQueue().list_jobs()) == 1


def test_worker_rechecks_the_queue_after_releasing_its_lock(run_jobs, monkeypatch):
    drain_queue, payloads = main._drain_queue, []

    def drain_then_enqueue(*arguments):
        result = drain_queue(*arguments)
        if not payloads:
            JobQueue().enqueue_job("test", {"is_late": True})
        return result

    monkeypatch.setattr(main, "_drain_queue", drain_then_enqueue)
    run_jobs(lambda _, payload: payloads.append(payload))
    assert payloads == [{"is_late": True}]


def test_new_turn_preempts_the_backlog(run_jobs):
    events = []

    def handle_job(context, payload):
        if payload["name"] == "backlog":
            JobQueue().enqueue_job("test", {"name": "turn"}, priority=PRIORITY_TURN)
            wait_until(context.is_past_deadline)
        events.append((payload["name"], context.is_past_deadline()))

    JobQueue().enqueue_job("test", {"name": "backlog"})
    run_jobs(handle_job)
    assert events == [("backlog", True), ("turn", False)]


def test_failing_and_fatal_jobs_are_dropped_and_the_rest_runs(run_jobs):
    queue, quotients = JobQueue(), []
    for divisor in (1, 0, 4):
        queue.enqueue_job("test", {"divisor": divisor})
    for _ in range(runner.MAX_START_COUNT):
        queue.start_next_job()  # A killed worker leaves its job started.
    run_jobs(lambda _, payload: quotients.append(8 // payload["divisor"]))
    assert quotients == [2]
    assert [message.partition(":")[0] for *_, message in read_failures()] == ["ThreadkeeperError", "ZeroDivisionError"]


def test_hook_starts_a_worker_that_publishes_without_the_model_and_exits(workspace):
    (workspace / "json.py").write_text("raise SystemExit('imported from the workspace')", encoding="utf-8")
    run_hook_process(HookClient(workspace).build_payload("Stop"))
    wait_for_worker()
    wait_until(lambda: get_worker_process_id() is None)
    assert NotificationStore().publications.get_publication(str(workspace))
    assert not read_failures()


def test_one_worker_runs_at_low_priority():
    with block_worker():
        JobQueue().enqueue_job("check", {"workspace": "missing"}, not_before=time.time() + 60)
    spawn_worker()
    process_id = get_worker_process_id()
    spawn_worker()
    assert get_worker_process_id() == process_id
    if hasattr(os, "getpriority"):
        wait_until(lambda: os.getpriority(os.PRIO_PROCESS, process_id) >= main.NICE_INCREMENT)
