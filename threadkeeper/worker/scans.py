"""The `scan` job: finds the workspaces that changed since their last check. The watcher queues it."""

import json
import os
import typing
from typing import Any

from threadkeeper.core.file_signatures import are_files_unchanged, get_file_signature
from threadkeeper.core.instructions import SCOPES
from threadkeeper.core.text_files import FileView
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.core.workspace import WORKSPACE_CONFIG_NAME, find_project_root
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.settings import list_settings_paths
from threadkeeper.pipeline.threads.sources import list_runtime_threads
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_instructions_module

WATCH_LIST_NAME = "watch list"
"""The cached value that maps each watched workspace to the signatures of its settings and possible rule files."""
RECHECK_SECONDS = SECONDS_PER_DAY
"""Rules expire and maintenance falls due without any file changing."""


def run_scan_job(context: Context, payload: dict[str, Any]) -> None:
    """`payload["workspaces"]` are watched in addition to those with an active thread."""
    update_times = dict.fromkeys(payload["workspaces"], 0.0)
    for thread in list_runtime_threads(context):
        if thread.is_active(context.now):
            update_times[thread.workspace] = max(thread.updated_at, update_times.get(thread.workspace, 0))
    previous = typing.cast(dict[str, dict[str, str]], context.notifications.get_cached_value(WATCH_LIST_NAME) or {})
    watch_list = {}
    for workspace in sorted(update_times, key=update_times.__getitem__, reverse=True):
        if not os.path.isdir(workspace) or context.config.is_excluded(workspace):
            continue
        signatures = previous.get(workspace)
        if not (signatures and are_files_unchanged(signatures)) or _is_outdated(
            context, workspace, update_times[workspace]
        ):
            signatures = {path: get_file_signature(path) for path in _list_configuration_paths(workspace)}
            context.jobs.enqueue_job("check", {"workspace": workspace})
        watch_list[workspace] = signatures
    context.notifications.set_cached_value(WATCH_LIST_NAME, watch_list)


def _is_outdated(context: Context, workspace: str, updated_at: float) -> bool:
    publication = context.notifications.publications.get_publication(workspace)
    return (
        publication is None
        or publication["checked_at"] < max(min(updated_at, context.now), context.now - RECHECK_SECONDS)
        or not are_files_unchanged(json.loads(publication["file_signatures"]))
    )


def _list_configuration_paths(workspace: str) -> set[str]:
    """Return the files whose creation or change can alter the findings, beyond those that a check has loaded."""
    load_context = LoadContext(workspace, find_project_root(workspace), workspace, FileView())
    paths = {os.path.join(workspace, WORKSPACE_CONFIG_NAME)}
    for runtime in RUNTIME_NAMES:
        paths.update(list_settings_paths(runtime, load_context))
        for scope in SCOPES:
            paths.update(load_instructions_module(runtime).list_persistence_targets(load_context, scope))
    return {path for path in paths if not load_context.has_remote_link(path)}
