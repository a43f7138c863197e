"""The `check` job: indexes and classifies one workspace, which publishes its findings for hooks."""

import os
import time
from typing import Any

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.findings import Finding
from threadkeeper.core.threads import Thread
from threadkeeper.pipeline.check import run_check
from threadkeeper.pipeline.context import Context
from threadkeeper.worker.consolidations import maintain_memory

INITIAL_TIMEOUT_SECONDS = 8
MAX_TIMEOUT_SECONDS = 3600
MAX_PLANNED_FIXES = 5


def run_check_job(context: Context, payload: dict[str, Any]) -> None:
    """Check the newest messages first. What remains continues as backlog, with twice the time."""
    workspace, timeout = payload["workspace"], payload.get("timeout", INITIAL_TIMEOUT_SECONDS)
    if not os.path.isdir(workspace):
        return
    context.set_deadline(time.monotonic() + timeout)
    result = run_check(context, [workspace])
    _publish_fix_targets(context, workspace, result.findings)
    if context.config.automatic.rotate:
        from threadkeeper.worker.rotations import schedule_automatic_rotations

        schedule_automatic_rotations(context, result.findings)
    if result.has_pending_work:
        remainder = {"workspace": workspace, "timeout": min(timeout * 2, MAX_TIMEOUT_SECONDS)}
        context.jobs.enqueue_job("check", remainder, key=f"backlog {workspace}")
    for snapshot in result.snapshots:
        for thread in snapshot.threads[:1]:
            _close_undo_offer(context, thread)
    context.notifications.delete_expired_rows(context.now)
    for snapshot in result.snapshots:
        maintain_memory(context, snapshot)


def _publish_fix_targets(context: Context, workspace: str, findings: list[Finding]) -> None:
    """A reply confirms a fix without a diff, so the reminder of a lesson names the file that would receive it."""
    rows = context.notifications.publications.list_findings(workspace)
    unplanned_ids = {row["id"] for row in rows if row["lesson"] and row["is_warning"] and row["fix_target"] is None}
    unplanned = [finding for finding in findings if finding.id in unplanned_ids]
    for finding in unplanned[:MAX_PLANNED_FIXES]:
        from threadkeeper.actions.announcements import format_edited_paths
        from threadkeeper.actions.fix import plan_fix

        try:
            paths = format_edited_paths(plan_fix(context, finding).steps, workspace)
        except ThreadkeeperError:
            paths = ""
        context.notifications.publications.set_fix_target(workspace, finding.id, paths)


def _close_undo_offer(context: Context, thread: Thread) -> None:
    """Once the agent has written a file, a bare `undo` is about that write and not about threadkeeper's change."""
    for message in context.notifications.mailbox.list_messages(thread.id):
        if message["change_id"] and (message["undo_until_prompt"] or 0) > 0:
            _, exchange = next(context.index.read_exchanges([thread]), (0, None))
            if exchange and exchange.writes:
                context.notifications.mailbox.set_undo_limit(message["id"], -1)
