"""Rotates a session of the SQLite generation through the gateway, which refuses during a turn.

`sessions.reset` cannot be undone. Rewinding to the first message gives an empty history too, and switching to the old
branch restores it. Each call leaves the old session's rows as they are, and continues under a new session ID.
"""

from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.rotation import RotationPlan
from threadkeeper.runtimes.openclaw.gateway import call_gateway, find_executable
from threadkeeper.runtimes.openclaw.rows import SessionRows
from threadkeeper.runtimes.openclaw.session_database import DatabaseThread, clip_ranges, read_entry, read_session
from threadkeeper.runtimes.shared.databases import RuntimeDatabase


def prepare_rotation(plan: RotationPlan) -> None:
    find_executable()
    with RuntimeDatabase(plan.old_path or "") as database:
        thread = DatabaseThread(database, plan.old_thread_id or "")
        ranges = thread.list_live_ranges()
        ranges = clip_ranges(ranges, thread.rows.scan_since_reset(ranges)[2] + 1)
        prompt = next(
            (item for item in thread.read_entries(ranges) if item.message and item.message.role == "user"), None
        )
        if prompt is None:
            raise ThreadkeeperError(f"thread {plan.old_thread_id} has no message yet, so there is nothing to rotate")
        tip = next(thread.read_entries(ranges, is_reversed=True))
        plan.state = {"prompt_id": prompt.id, "tip_id": tip.id, "leaf_seq": str(thread.rows.get_last_seq() + 1)}


def apply_rotation(plan: RotationPlan) -> None:
    call_gateway("sessions.rewind", sessionKey=plan.bookmark_key or "", entryId=plan.state["prompt_id"])
    with RuntimeDatabase(plan.old_path or "") as database:
        rows = _get_current_rows(database, plan)
        plan.new_thread_id, plan.new_path = rows.session_id, plan.old_path
        leaf = read_entry(rows, int(plan.state["leaf_seq"]))
        if leaf is None or leaf.type != "leaf":
            _record_later_tip(database, plan)
            raise ConflictError(f"thread {plan.old_thread_id} was used during the rotation. Run the command again.")


def revert_rotation(plan: RotationPlan) -> None:
    with RuntimeDatabase(plan.old_path or "") as database:
        rows = _get_current_rows(database, plan)
        if rows.session_id == plan.old_thread_id:
            return
        if plan.new_thread_id is None:  # The process was killed, and the chat may have continued since.
            _record_later_tip(database, plan)
            if rows.get_last_seq() > int(plan.state["leaf_seq"]):
                return
        leaf_seqs = rows.scan_range((int(plan.state["leaf_seq"]), rows.get_last_seq()), "leaf")[1]["leaf"]
        last_leaf = read_entry(rows, leaf_seqs[-1]) if leaf_seqs else None
    if not (last_leaf and last_leaf.target_id == plan.state["tip_id"]):
        call_gateway("sessions.branches.switch", sessionKey=plan.bookmark_key or "", leafEntryId=plan.state["tip_id"])
    with RuntimeDatabase(plan.old_path or "") as database:
        plan.restored_thread_id = _get_current_rows(database, plan).session_id


def _get_current_rows(database: RuntimeDatabase, plan: RotationPlan) -> SessionRows:
    session = read_session(database, plan.bookmark_key or "")
    if session is None:
        raise ThreadkeeperError(
            f"OpenClaw has deleted the session {plan.bookmark_key}; see `threadkeeper archive list`"
        )
    return SessionRows(database, session.session_id)


def _record_later_tip(database: RuntimeDatabase, plan: RotationPlan) -> None:
    """A turn can complete between the last check and the rewind. The rollback must then restore that turn too."""
    thread = DatabaseThread(database, plan.old_thread_id or "")
    if tip := next(thread.read_entries(thread.list_live_ranges(), is_reversed=True), None):
        plan.state |= {"tip_id": tip.id, "leaf_seq": str(thread.rows.get_last_seq() + 1)}
