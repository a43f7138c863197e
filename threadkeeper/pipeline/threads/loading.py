"""Loads threads with their principals and statistics, and collects the findings about their size."""

import contextlib
import os
from collections.abc import Sequence

from threadkeeper.core.errors import ConfigError
from threadkeeper.core.findings import Finding
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.core.threads import Thread
from threadkeeper.core.workspace import WORKSPACE_CONFIG_NAME, find_project_root
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.sources import list_named_threads, list_runtime_threads
from threadkeeper.pipeline.threads.statistics import add_statistics, resolve_compaction_thresholds


def load_threads(context: Context, workspaces: Sequence[str] | None, *, with_thresholds: bool = True) -> list[Thread]:
    """Return the threads of all worktrees of `workspaces`, or every thread for None, with statistics, newest first.

    Without `with_thresholds`, the runtimes' settings are not read and `compaction_threshold` is unreliable.
    """
    all_threads = list_runtime_threads(context)
    threads = remove_excluded_threads(context, all_threads)
    _assign_principals(context, threads)
    if workspaces is not None:
        projects = set(map(find_project_root, workspaces))
        threads = [thread for thread in threads if thread.project in projects]
    threads += _list_untrusted_threads(context, workspaces, all_threads)
    threads.sort(key=lambda thread: thread.updated_at, reverse=True)
    add_statistics(context, threads)
    _mark_rotated_threads(context, threads)
    if with_thresholds:
        resolve_compaction_thresholds(context, threads)
    return threads


def get_direct_chat_principals(context: Context) -> dict[str, str]:
    """Return the sender of each direct chat that a runtime bookmarks itself, by the thread's ID."""
    listed_threads = context.listed_threads or list_runtime_threads(context)
    threads = (thread for thread in listed_threads if thread.bookmark_key and not thread.is_group)
    return {item.id: item.principal for item in threads if item.principal not in (LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL)}


def collect_thread_findings(context: Context, snapshot: WorkspaceSnapshot) -> list[Finding]:
    from threadkeeper.detectors.compaction_cost import detect_compaction_cost
    from threadkeeper.detectors.thread_size import detect_thread_size

    arguments = (snapshot.threads, snapshot.config.thresholds, context.now)
    return [*detect_thread_size(*arguments), *detect_compaction_cost(*arguments)]


def remove_excluded_threads(context: Context, threads: list[Thread]) -> list[Thread]:
    """Also delete the messages that were indexed before a directory was excluded."""
    directories = {path for thread in threads for path in (thread.launch_directory, thread.workspace, thread.project)}
    excluded = set(filter(context.config.is_excluded, directories))
    included = []
    for thread in threads:
        if excluded.isdisjoint((thread.launch_directory, thread.workspace, thread.project)):
            included.append(thread)
        else:
            context.excluded_thread_ids.add(thread.id)
            context.index.delete_messages(source.key for source in thread.own_sources)
    return included


def _assign_principals(context: Context, threads: Sequence[Thread]) -> None:
    recorded = context.thread_records.get_principals()
    new_threads = [thread for thread in threads if recorded.get(thread.id, UNKNOWN_PRINCIPAL) == UNKNOWN_PRINCIPAL]
    bookmarked: dict[str, str] = {}
    if new_threads and context.config.bookmarks:
        from threadkeeper.runtimes.bridges.store import get_bridge_principals

        bookmarked = get_bridge_principals(context.config.bookmarks, context.skipped_inputs)
    new_principals = {
        thread.id: bookmarked.get(thread.id) or recorded.get(thread.id, thread.principal) for thread in new_threads
    }
    context.thread_records.record_principals(new_principals)
    for thread in threads:
        thread.principal = new_principals.get(thread.id) or recorded[thread.id]


def _list_untrusted_threads(context: Context, workspaces: Sequence[str] | None, trusted: list[Thread]) -> list[Thread]:
    """Without `workspaces`, the configs of the known workspaces are read, and an invalid one is left to `check`."""
    threads: list[Thread] = []
    taken_ids = {thread.id for thread in trusted}
    trusted_paths = {thread.path for thread in trusted}
    for workspace in dict.fromkeys((thread.workspace for thread in trusted) if workspaces is None else workspaces):
        has_config = os.path.isabs(workspace) and os.path.lexists(os.path.join(workspace, WORKSPACE_CONFIG_NAME))
        if has_config and not context.config.is_excluded(workspace):
            with contextlib.suppress(*([ConfigError] if workspaces is None else [])):
                named = list_named_threads(context, workspace, taken_ids)
                threads += [thread for thread in named if thread.path not in trusted_paths]
                taken_ids.update(thread.id for thread in named)
    return threads


def _mark_rotated_threads(context: Context, threads: Sequence[Thread]) -> None:
    """A rotated thread is in use again once its user writes in it. Runtimes also append to it when they exit."""
    rotation_times = context.thread_records.get_rotation_times()
    for thread in threads:
        rotated_at = rotation_times.get(thread.id)
        # A transcript that a workspace names is never rotated, even if it has the ID of a rotated thread.
        if rotated_at is None or thread.is_rotated or not thread.is_trusted:
            continue
        if thread.updated_at <= rotated_at:
            thread.is_rotated = True
        else:
            index_messages(context, [thread])
            thread.is_rotated = context.index.get_last_request_time(thread) <= rotated_at
