"""Opens the search index of notes, and applies notes to findings."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from threadkeeper.core.defaults import NOTE_INDEX_NAME
from threadkeeper.core.findings import Finding
from threadkeeper.core.paths import get_cache_path, get_data_path
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL, Viewer
from threadkeeper.core.workspace import find_project_root
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot
from threadkeeper.storage.database import delete_database
from threadkeeper.storage.memory_state import EXPLICIT
from threadkeeper.storage.note_index import NoteIndex

_DEMOTED_CAUSES = ("instruction", "promise", "false-claim", "failed-write", "unloaded-file")


def identify_viewer(context: Context) -> Viewer:
    """Return `context.viewer`. Threads are listed only if the calling thread's principal is not recorded yet."""
    if context.viewer.principal == UNKNOWN_PRINCIPAL and "index" not in vars(context):
        from threadkeeper.pipeline.threads.loading import load_threads

        load_threads(context, [])
        del context.viewer
    return context.viewer


def list_projects(context: Context, workspace: str | None = None) -> list[str]:
    """Return the project of `workspace`, or for None each project that has had notes. Excluded ones are left out."""
    projects = context.memory_state.get_audit_times() if workspace is None else [find_project_root(workspace)]
    return [project for project in projects if not context.config.is_excluded(project)]


def open_note_index(context: Context, workspace: str | None = None) -> NoteIndex | None:
    """Return the index, up to date with the files. Without any notes there is none, so that hooks skip retrieval."""
    if not get_data_path("memory").is_dir():
        delete_database(str(get_cache_path(NOTE_INDEX_NAME)))
        return None
    from threadkeeper.memory.files import get_notes_path
    from threadkeeper.memory.indexing import update_note_index

    for project in set(list_projects(context, workspace)) - set(list_projects(context)):
        if os.path.exists(get_notes_path(project)):
            context.memory_state.record_project(project)
    index = NoteIndex()
    update_note_index(index, list_projects(context), context.skipped_inputs)
    return index


def demote_noted_findings(context: Context, snapshot: WorkspaceSnapshot, findings: Sequence[Finding]) -> list[Finding]:
    """Demote each commitment that an active note holds, if the user's own `memory` command processed all its messages.

    An automatic run demotes nothing, because nobody may have seen the warning. A rule that a commitment overturned
    still loads, so that warning remains too.
    """
    warnings = [
        item for item in findings if item.severity == "warning" and item.details.get("cause") in _DEMOTED_CAUSES
    ]
    marks = context.memory_state.get_marks(snapshot.project) if warnings else {}
    if EXPLICIT not in marks.values() or (index := open_note_index(context, snapshot.workspace)) is None:
        return list(findings)
    rows = index.list_notes([snapshot.project])
    noted_ids = {commitment_id for row in rows if row["is_active"] for commitment_id in row["commitment_ids"].split()}
    demoted_ids = {
        commitment.finding_id
        for commitment in context.commitments.list_commitments(snapshot.project)
        if commitment.id in noted_ids and marks.get(commitment.request_ids[-1]) == EXPLICIT
    } & {finding.id for finding in warnings}
    return [replace(finding, severity="hint") if finding.id in demoted_ids else finding for finding in findings]
