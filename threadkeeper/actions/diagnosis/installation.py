"""Examines the installation for `doctor`. A part that cannot be examined is itself reported as a fault."""

import functools
import os
import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator

from threadkeeper.actions.diagnosis.storage import diagnose_storage
from threadkeeper.actions.watcher_service import find_service_file
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.exclusions import DISABLE_VARIABLE, is_disabled
from threadkeeper.core.formatting import format_count, format_local_time, format_size
from threadkeeper.core.paths import get_model_directory, get_user_config_path
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.inference.model_files import DOWNLOAD_SIZE_BYTES, is_model_downloaded
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.loading import get_direct_chat_principals, remove_excluded_threads
from threadkeeper.pipeline.threads.sources import list_runtime_threads
from threadkeeper.runtimes.bridges.store import has_store_file, list_bridge_bookmarks
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_installation_module, load_threads_module
from threadkeeper.storage.failure_log import get_failure_log_path, read_failures
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.storage.recovery import run_with_recovery
from threadkeeper.storage.worker_lock import get_worker_process_id

FAILURE_WINDOW_SECONDS = SECONDS_PER_DAY
MAX_FAILURES_SHOWN = 3
MAX_PRINCIPALS_SHOWN = 5
MAX_TURN_SECONDS = 3600
"""A thread that was written this long after the last hook call shows that hooks are being skipped."""


def collect_diagnoses(context: Context) -> Iterator[Diagnosis]:
    runtimes = [runtime for runtime in RUNTIME_NAMES if load_installation_module(runtime).is_present()]
    if not runtimes:
        yield Diagnosis(
            "runtimes", "none found", f"Start one of {', '.join(RUNTIME_NAMES)}; then `threadkeeper install`."
        )
    get_update_times = functools.cache(functools.partial(_load_update_times, context))
    examinations: dict[str, Callable[[Context], Iterator[Diagnosis]]] = {
        "storage": diagnose_storage,  # It comes first, because the others read what it repairs.
        "config": _diagnose_config,
        "threads": _diagnose_thread_directories,
        **{runtime: functools.partial(_diagnose_runtime, runtime, get_update_times) for runtime in runtimes},
        "bookmarks": _diagnose_bookmarks,
        "owners": _diagnose_owners,
        "model": _diagnose_model,
        "worker": _diagnose_worker,
        "watcher": _diagnose_watcher,
        "failures": _diagnose_failures,
    }
    causes = set()
    for subject, examine in examinations.items():
        try:
            for diagnosis in run_with_recovery(functools.partial(_run_examination, examine, context)):
                causes.add(diagnosis.result)
                yield diagnosis
        except (ThreadkeeperError, OSError, sqlite3.Error) as error:
            if str(error) not in causes:
                causes.add(str(error))
                yield Diagnosis(subject, str(error), "Correct this; reminders do not work until then.")


def _run_examination(examine: Callable[[Context], Iterator[Diagnosis]], context: Context) -> list[Diagnosis]:
    return list(examine(context))


def _diagnose_config(context: Context) -> Iterator[Diagnosis]:
    _ = context.config
    path = get_user_config_path()
    yield Diagnosis("config", str(path) if path.exists() else f"defaults; {path} does not exist")
    if is_disabled():
        yield Diagnosis("environment", f"{DISABLE_VARIABLE} turns the hooks off", f"Unset {DISABLE_VARIABLE}.")


def _diagnose_thread_directories(_: Context) -> Iterator[Diagnosis]:
    directories = [path for runtime in RUNTIME_NAMES for path in load_threads_module(runtime).get_storage_directories()]
    if existing := list(filter(os.path.isdir, directories)):
        yield Diagnosis("threads", f"read from {', '.join(existing)}")
    else:
        yield Diagnosis("threads", f"none yet; searched {', '.join(directories)}")


def _load_update_times(context: Context) -> dict[str, float]:
    """Return by runtime when its newest thread was written. That needs no statistics, so no transcript is scanned."""
    threads = remove_excluded_threads(context, list_runtime_threads(context))
    return {thread.runtime: thread.updated_at for thread in sorted(threads, key=lambda thread: thread.updated_at)}


def _diagnose_runtime(
    runtime: str, get_update_times: Callable[[], dict[str, float]], context: Context
) -> Iterator[Diagnosis]:
    diagnoses = load_installation_module(runtime).diagnose_hooks()
    yield from diagnoses
    if any(diagnosis.repair for diagnosis in diagnoses):
        return
    called_at = context.notifications.threads.get_last_hook_time(runtime)
    installed_at = context.notifications.get_cached_value("installed_at")
    cutoff = called_at + MAX_TURN_SECONDS if called_at else installed_at
    result = f"last called {format_local_time(called_at)}" if called_at else "never called yet"
    repair = None
    if isinstance(cutoff, float) and (updated_at := get_update_times().get(runtime, 0)) > cutoff:
        result += f", although a thread was written {format_local_time(updated_at)}"
        repair = f"Restart {runtime}, approve the hooks if it asks, and make sure that it loads your user settings."
    yield Diagnosis(f"{runtime} hook calls", result, repair)


def _diagnose_bookmarks(context: Context) -> Iterator[Diagnosis]:
    """Read each store. No command that replaces a bookmark or restarts a bridge is run."""
    for number, store in enumerate(context.config.bookmarks, 1):
        subject, errors = f"bookmark store {number}", list[str]()
        repair = f"Correct entry {number} of `bookmarks` in {get_user_config_path()}."
        bookmark_count = sum(map(len, list_bridge_bookmarks([store], errors).values()))
        if path := store.sqlite or store.json:
            errors += [] if errors or has_store_file(store) else [f"{path} does not exist"]
        commands = filter(None, (store.replace_command, store.stop_command, store.start_command))
        errors += [
            f"{name} is not an executable" for name, *_ in commands if not shutil.which(os.path.expanduser(name))
        ]
        yield from (Diagnosis(subject, error, repair) for error in errors)
        if not errors:
            yield Diagnosis(subject, f"{format_count(bookmark_count, 'bookmark')} in {path or '`list_command`'}")


def _diagnose_owners(context: Context) -> Iterator[Diagnosis]:
    principals = set(get_direct_chat_principals(context).values())
    if principals and not context.config.owners:
        result = (
            f"none of the chat principals ({', '.join(sorted(principals)[:MAX_PRINCIPALS_SHOWN])}) can confirm a fix"
        )
        yield Diagnosis("owners", result, "Run `threadkeeper install --owner=PRINCIPAL` with the one that is you.")


def _diagnose_model(_: Context) -> Iterator[Diagnosis]:
    directory = get_model_directory()
    if is_model_downloaded(directory):
        yield Diagnosis("model", f"present in {directory}")
    else:
        repair = f"Run `threadkeeper model download` ({format_size(DOWNLOAD_SIZE_BYTES)})."
        yield Diagnosis("model", f"missing from {directory}", repair)


def _diagnose_worker(_: Context) -> Iterator[Diagnosis]:
    process_id = get_worker_process_id()
    state = f"running as process {process_id}" if process_id else "not running"
    yield Diagnosis("worker", f"{state}, {format_count(len(JobQueue().list_jobs()), 'job')} queued")


def _diagnose_watcher(_: Context) -> Iterator[Diagnosis]:
    """The service is optional, so its absence is no fault."""
    path = find_service_file()
    yield Diagnosis("watcher", f"service installed in {path}" if path else "service not installed; it is optional")


def _diagnose_failures(context: Context) -> Iterator[Diagnosis]:
    failures = read_failures(context.now - FAILURE_WINDOW_SECONDS)
    if not failures:
        yield Diagnosis("failures", "none in the last day")
    last_times = {(source, message): failed_at for failed_at, source, message in failures}
    counts = Counter((source, message) for _, source, message in failures)
    for (source, message), count in counts.most_common(MAX_FAILURES_SHOWN):
        # An error's message can quote any principal.
        cause = message if context.viewer.is_owner else "only an owner sees the cause"
        yield Diagnosis(
            f"{source} failure",
            f"{cause} ({format_count(count, 'time')}, last {format_local_time(last_times[source, message])})",
            f"Correct the cause, or report it with {get_failure_log_path()}. Deleting that file clears this line.",
        )
