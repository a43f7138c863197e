"""The watcher's main loop. All reading and inference happen in the worker, so the watcher stays small."""

import contextlib
import functools
import json
import sqlite3
import time
import typing
from collections.abc import Callable, Sequence

from threadkeeper.core.config_files import load_user_config
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.file_locks import hold_file_lock
from threadkeeper.core.paths import get_user_config_path
from threadkeeper.hook.spawn import spawn_worker
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_threads_module
from threadkeeper.storage.failure_log import log_failure
from threadkeeper.storage.jobs import PRIORITY_BACKLOG, JobQueue
from threadkeeper.storage.notifications.store import NotificationStore
from threadkeeper.storage.recovery import run_with_recovery
from threadkeeper.watcher.monitor import Monitor
from threadkeeper.watcher.notifier import Notifier
from threadkeeper.worker.scans import WATCH_LIST_NAME

RESCAN_SECONDS = 1800
"""A scan also finds what no event reported, as on a network file system."""
FALLBACK_SCAN_SECONDS = 30
WORKER_POLL_SECONDS = 0.5


def run_watcher(workspaces: Sequence[str], notifier: Notifier, print_status: Callable[[str], None]) -> None:
    """Watch `workspaces` and every workspace with an active thread, until the process is interrupted."""
    load_user_config()
    with hold_file_lock("watcher.lock", 0, "a watcher is already running for this user; stop it first"):
        watcher = _Watcher(workspaces, notifier, print_status)
        try:
            watcher.update_watches([])
            print_status("Watching threads, instruction files and settings. Press Ctrl+C to stop.")
            watcher.run_forever()
        finally:
            watcher.monitor.stop_watching()


class _Watcher:
    def __init__(self, workspaces: Sequence[str], notifier: Notifier, print_status: Callable[[str], None]) -> None:
        self.monitor = Monitor()
        self._workspaces = list(workspaces)
        self._notifier = notifier
        self._print_status = print_status
        self._reported_problems: set[str] = set()
        self._files: set[str] = set()

    def run_forever(self) -> None:
        next_scan_time = 0.0
        while True:
            is_scan_due = time.monotonic() >= next_scan_time
            try:
                is_worker_busy = run_with_recovery(functools.partial(self._run_cycle, is_scan_due))
            except (ThreadkeeperError, OSError, sqlite3.Error) as error:
                log_failure("watcher", error)
                self._report_problem(str(error))
                is_worker_busy, next_scan_time = False, time.monotonic() + FALLBACK_SCAN_SECONDS
            else:
                next_scan_time = time.monotonic() + RESCAN_SECONDS if is_scan_due else next_scan_time
            if self.monitor.error:
                next_scan_time = min(next_scan_time, time.monotonic() + FALLBACK_SCAN_SECONDS)
            if self.monitor.wait_for_changes(
                WORKER_POLL_SECONDS if is_worker_busy else next_scan_time - time.monotonic()
            ):
                next_scan_time = 0.0

    def update_watches(self, files: list[str]) -> None:
        trees = [path for name in RUNTIME_NAMES for path in load_threads_module(name).get_storage_directories()]
        self.monitor.watch_paths(trees, [str(get_user_config_path()), *files])
        if error := self.monitor.error:
            self._report_problem(
                f"Some directories cannot be watched ({error.strerror}), so they are scanned every "
                f"{FALLBACK_SCAN_SECONDS} s. On Linux, raise fs.inotify.max_user_watches."
            )

    def _run_cycle(self, is_scan_due: bool) -> bool:
        """Queue a scan if it is due, and notify of what the worker has published. Return whether more is to come."""
        config, store, queue = load_user_config(), NotificationStore(), JobQueue()
        with contextlib.closing(store.connection), contextlib.closing(queue.connection):
            due_time = queue.get_next_due_time(PRIORITY_BACKLOG)
            watch_list = typing.cast(dict[str, dict[str, str]], store.get_cached_value(WATCH_LIST_NAME) or {})
            # Watching comes before scanning, so that no change falls between the two.
            if self._update_file_list(store, watch_list, force=is_scan_due) or is_scan_due:
                queue.enqueue_job("scan", {"workspaces": self._workspaces}, key="")
                due_time = 0.0
            for workspace in watch_list:
                if not config.is_excluded(workspace):
                    self._notifier.notify_workspace(store, config, workspace)
        is_worker_busy = due_time is not None and due_time <= time.time()
        if is_worker_busy:
            spawn_worker()
        return is_worker_busy

    def _update_file_list(
        self, store: NotificationStore, watch_list: dict[str, dict[str, str]], *, force: bool
    ) -> bool:
        """Watch the files of `watch_list` and of its publications. Return whether any of them is new."""
        files = {path for signatures in watch_list.values() for path in signatures}
        for publication in filter(None, map(store.publications.get_publication, watch_list)):
            files.update(json.loads(publication["file_signatures"]))
        has_new_file = not files <= self._files
        if force or has_new_file:
            self.update_watches(list(files))
            self._files = files
        return has_new_file

    def _report_problem(self, message: str) -> None:
        if message not in self._reported_problems:
            self._reported_problems.add(message)
            self._print_status(message)
