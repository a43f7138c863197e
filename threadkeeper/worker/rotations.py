"""The jobs that rotate a thread once it is idle, and that check a bookmark afterwards."""

import sqlite3
import time
from collections.abc import Iterable
from typing import Any

import msgspec

from threadkeeper.actions.changes import ChangeSet, apply_change_set, load_steps, recover_interrupted_changes
from threadkeeper.actions.rotation.bookmark_steps import BookmarkStep, BridgeStep, LineageStep, RotationStep
from threadkeeper.actions.rotation.plan import Rotation
from threadkeeper.actions.rotation.queued_step import QueuedRotationStep, find_entry
from threadkeeper.actions.rotation.threads import find_thread, get_activity, get_settle_delay, get_write_time, has_grown
from threadkeeper.actions.steps import Step, decode_steps, encode_steps
from threadkeeper.core.errors import ConflictError, StorageError
from threadkeeper.core.findings import Finding, RotateThread
from threadkeeper.core.formatting import Text, join_sentences
from threadkeeper.core.threads import ACTIVE_SECONDS, IDLE_SECONDS, Thread
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.registry import load_bookmark_module
from threadkeeper.storage.failure_log import log_failure
from threadkeeper.storage.recovery import run_with_recovery
from threadkeeper.worker.failure_reports import describe_cause, report_job_failure, was_failure_reported
from threadkeeper.worker.main import MAX_LOADED_WAIT_SECONDS, is_model_loaded

TURN_POLL_SECONDS = 0.5
EXIT_POLL_SECONDS = 1.0
MAX_CONFLICT_COUNT = 5
VERIFICATION_INTERVAL_SECONDS = 20 * 60
"""Longer than the worker waits, so the check runs after a later turn and no process stays for it."""


def run_rotate_job(context: Context, payload: dict[str, Any]) -> float | None:
    """Finish the QueuedRotationStep in `payload` when its thread is no longer in use."""
    queued = _decode_step(payload, QueuedRotationStep)
    try:
        return run_with_recovery(lambda: _advance_queued_rotation(context, queued, payload))
    except Exception as error:
        if _is_rotation_journaled(context, queued):
            raise  # The thread was rotated, and only the report of that failed.
        payload["conflict_count"] = payload.get("conflict_count", 0) + 1
        if isinstance(error, ConflictError) and payload["conflict_count"] < MAX_CONFLICT_COUNT:
            queued.queue_handoff(context)
            return EXIT_POLL_SECONDS
        context.notifications.mailbox.delete_handoff(queued.thread.id)
        failure = join_sentences(Text("The thread was not rotated:", "没有换成新线程："), describe_cause(error))
        report_job_failure(context, queued.thread.id, failure)
        log_failure("worker rotate", error)
        return None


def schedule_automatic_rotations(context: Context, findings: Iterable[Finding]) -> None:
    """Queue each thread that a warning proposes to rotate, for when it becomes idle."""
    for finding in findings:
        if isinstance(finding.fix, RotateThread) and finding.severity == "warning" and finding.is_trusted:
            thread_id = finding.fix.thread_id
            context.jobs.enqueue_job(
                "rotate_automatically",
                {"workspace": finding.workspace, "thread_id": thread_id},
                key=thread_id,
                not_before=finding.occurred_at + IDLE_SECONDS,
            )


def run_automatic_rotation_job(context: Context, payload: dict[str, Any]) -> float | None:
    """Rotate a bookmarked thread once it is idle. A thread that is still open waits for the next check."""
    recover_interrupted_changes(context)
    thread = find_thread(context, payload["workspace"], payload["thread_id"])
    if not (context.config.automatic.rotate and thread and thread.is_active(context.now)):
        return None
    if (idle_delay := thread.updated_at + IDLE_SECONDS - context.now) > 0:
        return idle_delay
    rotation = Rotation(context, thread)
    module = load_bookmark_module(thread.runtime)
    is_bookmarked = bool(rotation.bookmarks) or (
        module.get_bookmarked_thread_id(thread.launch_directory, thread.bookmark_key) == thread.id
    )
    # After `undo`, or a bridge that took its bookmark back, a second attempt would only repeat the cycle.
    was_rotated = any(
        entry.summary.en == rotation.summary.en and entry.state != "rolled-back"
        for entry in context.journal.list_entries(thread.workspace)
    )
    if is_bookmarked and not was_rotated and rotation.can_start(get_activity(context, thread)):
        rotation.build_handoff(rotation.collect_lessons())
        if context.has_pending_work:  # A new turn preempted the classification, so lessons may be missing.
            return EXIT_POLL_SECONDS
        _apply_rotation(context, rotation, rotation.build_steps())
    return None


def run_verification_job(context: Context, payload: dict[str, Any]) -> float | None:
    """Check that a bridge has not written the old thread's ID back, until the new thread has a reply."""
    step = _decode_step(payload, BridgeStep)
    old_thread, new_id = step.thread, step.plan.new_thread_id or ""
    if old_thread.id not in context.thread_records.get_lineage(new_id):
        return None  # The rotation was undone.
    bookmarked_id = step.bookmark.read_thread_id()
    if bookmarked_id == old_thread.id:
        if get_activity(context, old_thread) == "running":
            return TURN_POLL_SECONDS
        if has_grown(old_thread) or payload.get("is_repeated"):
            _report_reclaimed_bookmark(context, step)
            return None
        # With no turn since, this was the bridge's delayed write for the last turn before the rotation.
        step.bookmark.swap_thread_id(old_thread.id, new_id)
        payload["is_repeated"] = True
    elif bookmarked_id != new_id or ((new_thread := step.find_new_thread(context)) and new_thread.context_tokens):
        return None
    age_seconds = time.time() - payload["rotated_at"]
    if age_seconds > ACTIVE_SECONDS:
        return None
    return 60 if age_seconds < 60 else VERIFICATION_INTERVAL_SECONDS


def run_restore_job(context: Context, payload: dict[str, Any]) -> float | None:
    """Repeat the bookmark's part of an `undo` when the new thread is no longer in use."""
    step = _decode_step(payload, RotationStep)
    new_thread = msgspec.json.decode(payload["thread"], type=Thread)
    may_be_open = isinstance(step, BridgeStep) and step.bookmark.store.stop_command is not None
    if delay := _get_poll_delay(context, new_thread, may_be_open):
        return delay
    step.restore_bookmark(context)
    return None


def _advance_queued_rotation(context: Context, queued: QueuedRotationStep, payload: dict[str, Any]) -> float | None:
    store, workspace = context.notifications, queued.thread.workspace
    cleared_id = store.mailbox.get_handoff_recipient(queued.thread.id) if queued.can_clear else None
    delay = 0.0 if cleared_id else _get_poll_delay(context, queued.thread, queued.may_be_open)
    if delay and not (queued.can_clear and _needs_new_handoff(context, queued)):
        return delay
    recover_interrupted_changes(context)
    if was_failure_reported(context):
        return None
    entry = find_entry(context, workspace, QueuedRotationStep, queued.plan.token)
    if entry and (finished := find_entry(context, workspace, BookmarkStep, queued.plan.token)):
        # An earlier start of this job rotated the thread, and its worker was killed.
        step = next(step for step in load_steps(context, finished) if isinstance(step, LineageStep))
        _report_rotation(context, step.plan.new_thread_id, entry.id)
        return None
    thread = find_thread(context, workspace, queued.thread.id)
    if entry is None or thread is None or (thread.is_rotated and not cleared_id and not queued.thread.is_rotated):
        return None  # It was undone, or the user has rotated the thread since.
    rotation = Rotation(context, thread, queued.plan.runtime)
    rotation.plan.token = queued.plan.token
    rotation.build_handoff(rotation.collect_lessons())
    queued.thread, queued.plan.handoff = thread, rotation.plan.handoff
    payload["steps"] = encode_steps([queued])
    if delay:
        queued.queue_handoff(context)
        return delay
    with store.connection:
        cleared_id = store.mailbox.get_handoff_recipient(thread.id) if queued.can_clear else None
        if not cleared_id:
            store.mailbox.delete_handoff(thread.id)
    _apply_rotation(context, rotation, rotation.build_steps(cleared_id), entry.id)
    # A runtime may report a cleared thread only with its first prompt, long after it has released the old one.
    queued.queue_handoff(context, is_fallback=True)
    return None


def _is_rotation_journaled(context: Context, queued: QueuedRotationStep) -> bool:
    try:
        return find_entry(context, queued.thread.workspace, BookmarkStep, queued.plan.token) is not None
    except sqlite3.Error, StorageError:
        return False  # No change applies without the journal.


def _needs_new_handoff(context: Context, queued: QueuedRotationStep) -> bool:
    thread = queued.thread
    return get_write_time(thread) > thread.updated_at and get_activity(context, thread) == "open"


def _get_poll_delay(context: Context, thread: Thread, may_be_open: bool) -> float:
    """Return the seconds until the next look at `thread`, or 0 if its bookmark can move now."""
    activity = get_activity(context, thread)
    if activity == "running":
        return TURN_POLL_SECONDS
    if activity == "open" and not may_be_open:
        # The wait can last hours, and a longer delay makes the worker release the model.
        return MAX_LOADED_WAIT_SECONDS + 1 if is_model_loaded() else EXIT_POLL_SECONDS
    return get_settle_delay(thread)


def _apply_rotation(context: Context, rotation: Rotation, steps: list[Step], change_id: int | None = None) -> None:
    """Apply `steps` and tell the new thread. `change_id` is the change that queued the rotation."""
    change_set = ChangeSet(
        summary=rotation.summary, workspace=rotation.thread.workspace, steps=steps, is_automatic=True
    )
    entry = apply_change_set(context, change_set)
    _report_rotation(context, rotation.plan.new_thread_id, change_id or entry.id)


def _report_rotation(context: Context, new_id: str | None, change_id: int) -> None:
    context.notifications.mailbox.delete_messages(change_id)  # They say that the rotation is queued.
    if new_id:
        context.notifications.mailbox.queue_message(
            new_id,
            Text(
                "This is a new thread, which started from a handoff. The old one is archived.",
                "已经换到新线程，交接说明已带过来，旧线程已归档。",
            ),
            change_id=change_id,
        )


def _report_reclaimed_bookmark(context: Context, step: BridgeStep) -> None:
    context.thread_records.delete_rotation(step.thread.id, step.plan.new_thread_id or "")
    context.notifications.mailbox.queue_message(
        step.thread.id,
        Text(
            "The bridge went back to the old thread after the rotation. If that recurs, it caches its bookmarks: "
            "set `stop_command` and `start_command` for its store in threadkeeper's config, "
            "or use the bridge's own command.",
            "换线程之后，桥接程序又回到了旧线程。如果再次发生，说明它缓存了书签：请在 threadkeeper 的配置里为它设置 "
            "`stop_command` 和 `start_command`，或者使用它自己的新建会话命令。",
        ),
    )


def _decode_step[T: Step](payload: dict[str, Any], step_type: type[T]) -> T:
    (step,) = decode_steps(payload["steps"])
    assert isinstance(step, step_type)
    return step
