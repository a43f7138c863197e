"""Publishes the result of a check for hooks, which can neither compute findings nor import their types."""

import json
import os
import time
import typing
from collections.abc import Sequence

from threadkeeper.core.file_signatures import are_files_unchanged, get_file_signature
from threadkeeper.core.findings import Finding, PersistLesson, RemoveCopies, RemoveStatement, ReplaceText
from threadkeeper.core.instructions import SCOPES
from threadkeeper.core.text_files import FileView
from threadkeeper.core.threads import ACTIVE_SECONDS, Thread
from threadkeeper.detectors.rotation_findings import compute_rotation_finding_id
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.finding_summaries import summarize_finding
from threadkeeper.pipeline.instructions import build_load_context
from threadkeeper.pipeline.lifecycle import apply_dismissals, sort_findings
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot
from threadkeeper.runtimes.registry import load_instructions_module
from threadkeeper.storage.hook_settings import load_hook_settings
from threadkeeper.storage.result_cache import compute_fingerprint

COMPACTION_HOOK_SECONDS = 300
"""A compaction record this close to a hook's report of a compaction is the same one."""


def publish_findings(context: Context, snapshot: WorkspaceSnapshot, findings: Sequence[Finding]) -> None:
    """Replace what hooks report for the workspace with those of `findings` that are not dismissed."""
    store, workspace = context.notifications, snapshot.workspace
    published = [
        finding
        for finding in sort_findings(apply_dismissals(context, snapshot, findings))
        if finding.is_trusted and (finding.severity == "warning" or finding.details.get("lesson"))
    ]
    signatures = {path: _sign_file(context, path) for path in _list_watched_paths(context, snapshot, published)}
    load_hook_settings(store, workspace)
    with store.connection:
        previous = store.publications.get_publication(workspace)
        if previous and context.now < previous["checked_at"] <= time.time():
            return
        old_rows = {row["id"]: dict(row) for row in store.publications.list_findings(workspace)}
        rows = {
            finding.id: _build_row(context, finding, rank, old_rows.get(finding.id))
            for rank, finding in enumerate(published)
        }
        if previous and are_files_unchanged(old_signatures := json.loads(previous["file_signatures"])):
            for key in rows.keys() & old_rows.keys():
                if rows[key]["fix_fingerprint"] == old_rows[key]["fix_fingerprint"]:
                    rows[key]["fix_target"] = old_rows[key]["fix_target"]
            # A partial result is no evidence against an earlier finding.
            if context.has_pending_work or not context.use_model:
                signatures |= old_signatures
                rows = {key: row for key, row in old_rows.items() if not row.pop("is_withdrawn")} | rows
        publication = {
            "project": snapshot.project,
            "checked_at": context.now,
            "file_signatures": json.dumps(signatures),
        }
        store.publications.replace_publication({"workspace": workspace, **publication}, rows.values())
        silenced_ids = _list_silenced_ids(context, snapshot, findings, published)
        for thread in snapshot.threads:
            if thread.is_trusted and context.now - thread.updated_at < ACTIVE_SECONDS:
                finding_id = compute_rotation_finding_id("thread-size", thread)
                _publish_thread(context, thread, is_size_silenced=finding_id in silenced_ids)


def compute_fix_fingerprint(finding: Finding) -> str:
    """Return a hash of what the fix of `finding` does, which is independent of line numbers. Empty without a fix."""
    match finding.fix:
        case None:
            return ""
        case PersistLesson(text=text, scope=scope, replaces=old):
            return compute_fingerprint(text, scope, old and (old.path, old.text))
        case RemoveStatement(statements=statements, outdated_index=index):
            return compute_fingerprint([(statement.path, statement.text) for statement in statements], index)
        case RemoveCopies(path=path, checksum=checksum):
            return compute_fingerprint(path, checksum)
        case ReplaceText(path=path, old_text=old_text, new_text=new_text):
            return compute_fingerprint(path, old_text, new_text)
        case rotation:
            return compute_fingerprint(rotation)


def _build_row(
    context: Context, finding: Finding, rank: int, old_row: dict[str, typing.Any] | None
) -> dict[str, object]:
    text_en, text_zh = summarize_finding(finding)
    # A finding about files is as old as they were when it was first seen.
    originated_at = finding.occurred_at if finding.principal else old_row and old_row["originated_at"]
    return {
        "workspace": finding.workspace,
        "id": finding.id,
        "rank": rank,
        "kind": finding.kind,
        "is_warning": finding.severity == "warning",
        "principal": finding.principal,
        "thread_ids": " ".join(finding.thread_ids),
        "originated_at": originated_at or max(_get_modification_time(context, item.path) for item in finding.evidence),
        "checked_at": context.now,
        "text_en": text_en,
        "text_zh": text_zh,
        "lesson": finding.details.get("lesson") or "",
        "fix_fingerprint": compute_fix_fingerprint(finding),
    }


def _list_silenced_ids(
    context: Context, snapshot: WorkspaceSnapshot, findings: Sequence[Finding], published: list[Finding]
) -> set[str]:
    """A hook detects an oversized thread itself, so it must know which such findings are dismissed or suppressed."""
    warning_ids = {finding.id for finding in findings if finding.severity == "warning"}
    suppressed_ids = warning_ids - {finding.id for finding in published}
    return suppressed_ids | context.dismissals.get_dismissals(snapshot.project, context.now).keys()


def _publish_thread(context: Context, thread: Thread, *, is_size_silenced: bool) -> None:
    row = context.notifications.threads.get_thread(thread.id)
    columns: dict[str, object] = {
        "active_at": max(thread.updated_at, row["active_at"] if row else 0),
        "size_bytes": thread.size_bytes,
        "compaction_threshold": thread.compaction_threshold,
        "compaction_count": thread.compaction_count,
        "is_size_silenced": is_size_silenced,
    }
    reported_at = row["compacted_at"] if row else 0
    recorded_at = max((item.timestamp for item in thread.compactions if not item.is_failed), default=0)
    # Some runtimes call no hook for a compaction.
    if (
        row
        and thread.compaction_count > row["compaction_count"]
        and recorded_at > reported_at + COMPACTION_HOOK_SECONDS
    ):
        columns["compacted_at"] = min(recorded_at, context.now)
    # Others call it before the transcript shows the smaller context.
    if reported_at < context.now and reported_at - COMPACTION_HOOK_SECONDS < max(recorded_at, 1):
        columns["context_tokens"] = thread.context_tokens
    context.notifications.threads.update_thread(thread.id, thread.runtime, thread.project, **columns)


def _list_watched_paths(context: Context, snapshot: WorkspaceSnapshot, findings: list[Finding]) -> list[str]:
    """Return the files whose change, or creation, can resolve one of `findings`."""
    paths = [file.path for file in snapshot.files]
    paths += [item.path for finding in findings if finding.principal is None for item in finding.evidence]
    if any(finding.kind == "unpersisted-commitment" for finding in findings):
        load_context = build_load_context(snapshot.workspace, FileView(), cache=context.result_cache)
        for runtime in snapshot.runtimes:
            for scope in SCOPES:
                paths += load_instructions_module(runtime).list_persistence_targets(load_context, scope)
    return paths


def _sign_file(context: Context, path: str) -> str:
    """A file that was written during the check may have been read before, so it gets a signature that never matches."""
    signature = get_file_signature(path)
    return "modified" if context.now < _get_modification_time(context, path) <= time.time() else signature


def _get_modification_time(context: Context, path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return context.now
