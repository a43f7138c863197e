"""Automatic consolidation. It is queued only when there is something to do, so no process waits after other turns."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterator
from typing import Any

from threadkeeper.actions.changes import recover_interrupted_changes
from threadkeeper.core.threads import IDLE_SECONDS, Exchange, Thread
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.inference.engine import InferenceTimeoutError
from threadkeeper.memory.files import get_notes_path
from threadkeeper.memory.update import list_new_occurrences
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.backlog import build_thread_mark, list_backlog
from threadkeeper.pipeline.memory.messages import list_candidates, list_included_commitments
from threadkeeper.pipeline.memory.retrieval import embed_notes, publish_notes, search_notes
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.storage.jobs import PRIORITY_MAINTENANCE

AUDIT_INTERVAL_SECONDS = 7 * SECONDS_PER_DAY
CONTINUATION_DELAY_SECONDS = 3600
"""Longer than the worker waits, so a run that reached its time cap continues only after a later turn."""
CHANGE_RELEVANCE = 0.15
"""A message that announces a change, and is this relevant to a note, is audited before the week is over."""


def maintain_memory(context: Context, snapshot: WorkspaceSnapshot) -> None:
    """Call it after a check. After an incomplete one, another check follows."""
    with contextlib.suppress(InferenceTimeoutError):
        publish_notes(context, snapshot)
        is_unreadable = any(get_notes_path(snapshot.project) in message for message in context.skipped_inputs)
        if context.config.automatic.consolidate and not (context.has_pending_work or is_unreadable):
            _schedule_consolidation(context, snapshot)


def _schedule_consolidation(context: Context, snapshot: WorkspaceSnapshot) -> None:
    backlog = list(list_backlog(context, snapshot.threads))
    if _is_due(context, snapshot, backlog):
        not_before = _get_idle_time(snapshot.threads)
        payload = {"workspace": snapshot.workspace}
        context.jobs.enqueue_job(
            "consolidate", payload, priority=PRIORITY_MAINTENANCE, key=snapshot.project, not_before=not_before
        )
    elif context.inference:
        # The new messages are classified and hold nothing for memory.
        context.memory_state.set_marks(snapshot.project, dict(build_thread_mark(thread) for thread, _, _ in backlog))


def run_consolidation_job(context: Context, payload: dict[str, Any]) -> float | None:
    """Run every step once the workspace is idle. It changes only threadkeeper's own notes."""
    from threadkeeper.actions.memory.consolidation import STEP_NAMES, Consolidation

    workspace = payload["workspace"]
    if not (context.config.automatic.consolidate and os.path.isdir(workspace)) or context.config.is_excluded(workspace):
        return None
    if (delay := _get_idle_time(load_threads(context, [workspace])) - context.now) > 0:
        return delay
    recover_interrupted_changes(context)
    if context.deadline is None:
        context.set_deadline(time.monotonic() + context.config.budgets.consolidation_seconds)
    consolidation = Consolidation(context, workspace, is_automatic=True)
    consolidation.run_steps(STEP_NAMES)
    consolidation.apply_changes()
    return CONTINUATION_DELAY_SECONDS if context.has_pending_work else None


def run_embedding_job(context: Context, payload: dict[str, Any]) -> float | None:
    """Embed the notes that a search had no time for. After a preemption it continues at once."""
    with contextlib.suppress(InferenceTimeoutError):
        if embed_notes(context):
            return None
    return 0


def _get_idle_time(threads: list[Thread]) -> float:
    """A time in the future is a clock error, which must not postpone the run forever."""
    update_times = (thread.updated_at for thread in threads if thread.updated_at < time.time() + IDLE_SECONDS)
    return max(update_times, default=0.0) + IDLE_SECONDS


def _is_due(context: Context, snapshot: WorkspaceSnapshot, backlog: list[tuple[Thread, int, float]]) -> bool:
    """Return whether there is a new durable item, a message that may change a note, or a week without an audit."""
    marks, commitments = (
        context.memory_state.get_marks(snapshot.project),
        list_included_commitments(context, snapshot.project),
    )
    audited_at = context.memory_state.get_audit_times().get(snapshot.project, 0.0)
    if any(list_new_occurrences(commitment, marks) for commitment in commitments):
        return True
    if context.now - audited_at > AUDIT_INTERVAL_SECONDS and os.path.exists(get_notes_path(snapshot.project)):
        return True
    if context.inference is None:
        return False
    exchanges = (exchange for thread, _, marked_at in backlog for exchange in _read_since(context, thread, marked_at))
    return any(
        is_fact
        or any(
            item.relevance >= CHANGE_RELEVANCE
            for item in search_notes(context, snapshot.workspace, note.text, 1, is_message=True)
        )
        for note, is_fact in list_candidates(exchanges, commitments, marks, context.inference)
    )


def _read_since(context: Context, thread: Thread, start_time: float) -> Iterator[Exchange]:
    exchanges = (exchange for _, exchange in context.index.read_exchanges([thread]))
    return itertools.takewhile(lambda exchange: exchange.request.timestamp > start_time, exchanges)
