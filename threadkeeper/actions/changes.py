"""The one code path that applies and undoes changes.

The journal records a change before its first step applies, so a killed process leaves an entry that the next
change rolls back.
"""

import contextlib
import time

from msgspec import Struct

from threadkeeper.actions.announcements import announce_change
from threadkeeper.actions.steps import Step, decode_steps, encode_steps
from threadkeeper.core.errors import StorageError, ThreadkeeperError
from threadkeeper.core.file_locks import hold_file_lock
from threadkeeper.core.formatting import Text
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.journal import ChangeState, JournalEntry

LOCK_TIMEOUT_SECONDS = 120


class ChangeSet(Struct, kw_only=True):
    summary: Text
    """One imperative line for the confirmation and for `log`. It quotes nobody."""
    workspace: str
    steps: list[Step]
    notices: list[Text] = []
    """What the user should know before confirming."""
    finding_id: str | None = None
    thread_update: str | None = None
    """One line for the active threads, whose context still holds the old rules. It cites by path and line only."""
    is_automatic: bool = False
    """Only `undo` with the change's ID reverts it."""


def apply_change_set(context: Context, change_set: ChangeSet) -> JournalEntry:
    """Apply all steps of `change_set`, or none. The caller has obtained the user's confirmation."""
    steps = change_set.steps
    with lock_journal():
        _recover_entries(context)
        for step in steps:
            step.prepare_apply(context)
        entry = JournalEntry(
            workspace=change_set.workspace,
            created_at=time.time(),
            summary=change_set.summary,
            principal=context.viewer.principal,
            thread_id=context.calling_thread_id or "",
            is_automatic=change_set.is_automatic,
            job_token=context.job_token,
            finding_id=change_set.finding_id,
            thread_update=change_set.thread_update,
        )
        context.journal.add_entry(entry, encode_steps(steps))
        started_steps = []
        try:
            for step in steps:
                started_steps.append(step)
                step.apply(context)
                _save_entry(context, entry, steps, "applied" if step is steps[-1] else "applying")
        except BaseException:
            # If the rollback fails too, as on a full disk, the entry stays interrupted and is recovered later.
            with contextlib.suppress(Exception):
                _revert_steps(context, entry, started_steps, "rolled-back")
            raise
    announce_change(context, entry, steps)
    return entry


def select_change_to_undo(context: Context, workspace: str, change_id: int | None = None) -> JournalEntry:
    """Return the change `change_id`, or the viewer's newest change in `workspace` that is not automatic."""
    viewer = context.viewer
    if change_id is None:
        entries = [entry for entry in context.journal.list_entries(workspace) if not entry.is_automatic]
    else:
        entries = list(filter(None, [context.journal.get_entry(change_id)]))
    for entry in entries:
        if entry.state not in ("undone", "rolled-back") and viewer.can_read(entry.principal, entry.thread_id):
            return entry
    subject = (
        Text(f"no change to undo in {workspace}", f"{workspace} 没有可撤销的改动")
        if change_id is None
        else Text(f"change {change_id} is not in effect", f"改动 {change_id} 已撤销或不存在")
    )
    command = "`threadkeeper log --all`"
    raise ThreadkeeperError(
        Text(f"{subject.en}; {command} lists the changes", f"{subject.zh}，{command} 会列出所有改动")
    )


def load_steps(context: Context, entry: JournalEntry) -> list[Step]:
    try:
        return decode_steps(context.journal.get_steps(entry.id))
    except StorageError as error:
        path = context.journal.connection.path
        raise StorageError(
            f"{path}, change {entry.id}: {error}. Upgrade threadkeeper, or restore the file from a backup."
        ) from error


def undo_change(context: Context, entry: JournalEntry) -> None:
    """Revert all steps of `entry`. On a conflict, raise ConflictError and revert none."""
    with lock_journal():
        _recover_entries(context)
        current = context.journal.get_entry(entry.id)
        if current is None or current.state != "applied":
            return
        steps = load_steps(context, entry)
        for step in reversed(steps):
            step.prepare_revert(context)
        entry.job_token = context.job_token
        _save_entry(context, entry, steps, "undoing")
        try:
            _revert_steps(context, entry, steps, "undone")
        except Exception:
            # Reverting is idempotent, so the next `undo` starts over and no later command finishes it unasked.
            with contextlib.suppress(Exception):
                _save_entry(context, entry, steps, "applied")
            raise
    announce_change(context, entry, steps)


def recover_interrupted_changes(context: Context) -> list[JournalEntry]:
    """Roll back each change, and finish each undo, whose process was killed. Call it before planning a change."""
    if not context.journal.list_interrupted_entries():
        return []
    with lock_journal():
        return _recover_entries(context)


def _recover_entries(context: Context) -> list[JournalEntry]:
    entries = context.journal.list_interrupted_entries()
    for entry in entries:
        steps = load_steps(context, entry)
        try:
            _revert_steps(context, entry, steps, "undone" if entry.state == "undoing" else "rolled-back")
        except (ThreadkeeperError, OSError) as error:
            # One unrecoverable entry must not block every later change. `undo` can still retry it.
            context.skipped_inputs.append(f"interrupted change {entry.id} could not be reverted: {error}")
            _save_entry(context, entry, steps, "applied")
    return entries


def _revert_steps(context: Context, entry: JournalEntry, steps: list[Step], final_state: ChangeState) -> None:
    for step in reversed(steps):
        step.revert(context)
    _save_entry(context, entry, steps, final_state)


def _save_entry(context: Context, entry: JournalEntry, steps: list[Step], state: ChangeState) -> None:
    entry.state = state
    context.journal.update_entry(entry, encode_steps(steps))


def lock_journal() -> contextlib.AbstractContextManager[None]:
    message = "another threadkeeper process is applying a change; try again later"
    return hold_file_lock("journal.lock", LOCK_TIMEOUT_SECONDS, message)
