"""Fifty hook processes at once, beside a real watcher, a consolidation and the worker that they start."""

import json
import os
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.commands import collect_findings
from tests.support.hooks import HookClient, run_hook_process
from tests.support.memory import list_texts
from tests.support.rotation import LESSON, create_thread
from tests.support.worker import wait_for_worker, wait_until
from threadkeeper.core.directories import get_state_directory
from threadkeeper.core.formatting import Text
from threadkeeper.storage.failure_log import read_failures
from threadkeeper.storage.notifications.store import NotificationStore

THREAD_COUNT, HOOKS_PER_THREAD = 10, 5
COMMAND = [sys.executable, "-m", "threadkeeper"]


def count_working_workers():
    """Count the workers of this home directory that hold their lock, which one does until just before it exits."""
    lock_path, count = os.path.join(get_state_directory(), "worker.lock"), 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if b"threadkeeper.worker" in (process / "cmdline").read_bytes():
                count += any(os.readlink(descriptor) == lock_path for descriptor in (process / "fd").iterdir())
        except OSError:
            continue  # The process has exited.
    return count


def sample_worker_counts(counts, is_finished):
    while not is_finished.wait(0.05):
        # One scan is no snapshot, and can see a worker and then its successor.
        counts.append(min(count_working_workers(), count_working_workers()))


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_hooks_beside_the_watcher_and_a_consolidation(workspace, home):
    store = NotificationStore()
    store.record_installation_time(0.0)
    create_thread(workspace)
    assert collect_findings("--no-model", kind="unpersisted-commitment")
    clients = [HookClient(workspace) for _ in range(THREAD_COUNT)]
    for client in clients:
        store.mailbox.queue_message(client.id, Text(f"Outcome for {client.id}.", ""), is_for_user=False)
    event_names = ["UserPromptSubmit", "Stop"] * HOOKS_PER_THREAD
    payloads = [
        client.build_payload(name, prompt="next") for name in event_names[:HOOKS_PER_THREAD] for client in clients
    ]
    worker_counts, is_finished = [], threading.Event()

    with (home / "watch.log").open("wb") as log:
        watcher = subprocess.Popen([*COMMAND, "watch", "--no-desktop"], stdout=log, stderr=log)
    with ThreadPoolExecutor(len(payloads) + 2) as executor:
        try:
            executor.submit(sample_worker_counts, worker_counts, is_finished)
            wait_until(lambda: b"Watching" in (home / "watch.log").read_bytes())
            consolidation = executor.submit(subprocess.run, [*COMMAND, "memory", "consolidate"], capture_output=True)
            outputs = list(executor.map(run_hook_process, payloads))
            assert consolidation.result().returncode == 3, consolidation.result().stderr  # It has no model.
            wait_for_worker(timeout=180)
            assert watcher.poll() is None
        finally:
            is_finished.set()
            watcher.terminate()
            watcher.wait()

    # A hook that cannot get the lock in time, as on an overloaded machine, leaves its notifications to the next one.
    assert all(source == "hook" and "locked" in message for _, source, message in read_failures()), read_failures()
    next_prompts = [client.build_payload("UserPromptSubmit", prompt="again") for client in clients]
    outputs += map(run_hook_process, next_prompts)
    deliveries = Counter()
    for payload, output in zip([*payloads, *next_prompts], outputs, strict=True):
        response = json.loads(output or "{}")
        text = response.get("hookSpecificOutput", {}).get("additionalContext", "")
        deliveries.update(
            lesson_for_user="pnpm" in response.get("systemMessage", ""),
            **{f"lesson {payload['session_id']}": text.count(LESSON)},
            **{f"outcome {payload['session_id']}": text.count(f"Outcome for {payload['session_id']}.")},
        )
    assert set(deliveries.values()) == {1}, deliveries
    assert max(worker_counts) == 1
    assert list_texts() == [LESSON]
