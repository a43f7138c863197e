"""Each mutating operation, with each fault at each of its write steps.

By default, three trials of each quick scenario run. THREADKEEPER_FAULT_TRIALS sets the total number over all scenarios,
or is `all`. THREADKEEPER_FAULT_SEED selects other trials.
"""

import errno
import os
import random

import pytest

from tests.faults.injection import (
    DELETED_CACHE,
    FAULTS,
    INTERRUPT,
    IS_SUPPORTED,
    KILL,
    READ_ONLY,
    TRANSIENT_ERROR,
    Injector,
    run_in_child,
)
from tests.faults.scenarios import SCENARIOS, WORKER, run_operation
from tests.faults.trials import TrialRunner
from tests.support.commands import run_command
from tests.support.rotation import continue_thread, get_bookmark
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.storage.journal import Journal
from threadkeeper.storage.thread_records import ThreadRecords

pytestmark = pytest.mark.skipif(not IS_SUPPORTED, reason="needs fork, /proc and SQLite's table of system calls")

# Read at import, before the environment is cleared.
TRIAL_COUNT = os.environ.get("THREADKEEPER_FAULT_TRIALS")
SEED = os.environ.get("THREADKEEPER_FAULT_SEED", "0")
QUICK_TRIAL_COUNT = 3
QUICK_SCENARIOS = ("fix-superseded-rule", "persist-project", "rotate-claude-code", "install", "undo-consolidation")


def select_trials(name, steps):
    """Return pairs of a fault and a step's index. A sample prefers the steps outside the caches."""
    generator = random.Random(f"{SEED} {name}")
    trials = [
        (fault, index)
        for index, step in enumerate(steps)
        for fault in FAULTS
        if not (fault == INTERRUPT and step.is_sqlite)
    ]
    generator.shuffle(trials)
    if TRIAL_COUNT == "all":
        return trials
    share, remainder = divmod(int(TRIAL_COUNT), len(SCENARIOS)) if TRIAL_COUNT else (QUICK_TRIAL_COUNT, 0)
    trials.sort(key=lambda trial: generator.expovariate(get_weight(steps[trial[1]])))
    return trials[: share + (list(SCENARIOS).index(name) < remainder)]


def get_weight(step):
    return 1 if step.path.endswith("-shm") or step.path.startswith(".cache") else 8


@pytest.mark.parametrize("name", SCENARIOS if TRIAL_COUNT else QUICK_SCENARIOS)
def test_fault_at_a_write_step_loses_nothing(name, workspace, monkeypatch):
    runner = TrialRunner(name, workspace, monkeypatch)
    assert any(step.is_sqlite for step in runner.steps)
    trials, failures = select_trials(name, runner.steps), []
    for fault, index in trials:
        try:
            runner.run_trial(fault, index, should_repeat=(index + FAULTS.index(fault)) % 2 == 0)
        except AssertionError as error:
            failures.append(f"{fault} at step {index}, {runner.steps[index]}:\n{error}")
    print(f"{name}: {len(trials)} trials at {len(runner.steps)} write steps, {len(failures)} failed")
    assert not failures, "\n\n".join(failures)


@pytest.mark.parametrize(
    ("name", "fault", "operation", "path_suffix", "offset"),
    [
        pytest.param("rotate-json-bridge", KILL, "rename", "state.json.threadkeeper-tmp", 0, id="temporary file"),
        pytest.param("rotate-codex-bridge", KILL, "remove", "bridge.db-journal", 0, id="hot journal of a bridge"),
        pytest.param("rotate-openclaw", KILL, "rename", "sessions.json.threadkeeper-tmp", 1, id="handoff is queued"),
        pytest.param("rotate-pi", TRANSIENT_ERROR, "create", "memory.db", 0, id="thread is not skipped"),
        pytest.param("fix-expired-rule", READ_ONLY, "create", "CLAUDE.md.threadkeeper-tmp", 0, id="rollback"),
        pytest.param("worker-reply", KILL, "write", "journal.db-wal", 1, id="applied reply is not reported as failed"),
        pytest.param("worker-rotation", TRANSIENT_ERROR, "mkdir", "archives", -1, id="failed rotation is reported"),
    ],
)
def test_critical_write_step(name, fault, operation, path_suffix, offset, workspace, monkeypatch):
    runner = TrialRunner(name, workspace, monkeypatch)
    runner.run_trial(fault, find_last_step(runner, operation, path_suffix) + offset, should_repeat=False)


@pytest.mark.parametrize("name", ["rotate-claude-code", "worker-reply", "worker-rotation"][: 3 if TRIAL_COUNT else 1])
def test_cache_deleted_at_a_write_step_loses_nothing(name, workspace, monkeypatch):
    runner = TrialRunner(name, workspace, monkeypatch)
    indexes = range(0, len(runner.steps), 4 if TRIAL_COUNT else 40)
    for index in indexes:
        runner.run_trial(DELETED_CACHE, index, should_repeat=True)
    print(f"{name}: {len(indexes)} trials with a deleted cache")


@pytest.mark.parametrize("name", ["worker-reply", "worker-rotation"])
def test_request_that_was_reported_as_failed_is_not_applied_later(name, workspace, monkeypatch):
    runner = TrialRunner(name, workspace, monkeypatch)
    runner.restore_home()

    def fail_with_full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def run_worker_on_full_disk():
        Journal.add_entry = JobQueue.finish_job = fail_with_full_disk
        return run_operation(WORKER)

    runner.check_outcome(run_in_child(run_worker_on_full_disk), should_repeat=True)


def test_recovery_keeps_a_used_thread_whose_id_was_not_journaled(workspace, monkeypatch):
    runner = TrialRunner("rotate-claude-code", workspace, monkeypatch)
    runner.restore_home()
    injector = Injector(KILL, find_last_step(runner, "rename", ".jsonl.threadkeeper-tmp") + 1)
    run_in_child(lambda: runner.run_with_injector(injector))
    new_id = get_bookmark(workspace)
    continue_thread(workspace, new_id).add_exchange("Days of work.")
    assert "was interrupted" in run_command("install", "claude-code", "--yes").stderr
    assert get_bookmark(workspace) == new_id != runner.original.bookmark
    assert runner.original.bookmark in ThreadRecords().get_lineage(new_id)


def find_last_step(runner, operation, path_suffix):
    steps = enumerate(runner.steps)
    return max(index for index, step in steps if step.operation == operation and step.path.endswith(path_suffix))
