"""Tells hooks about a change, so that they drop its finding and update the threads that hold the old rules."""

import time
from pathlib import PurePath

from threadkeeper.actions.file_step import FileStep
from threadkeeper.actions.steps import Step
from threadkeeper.core.formatting import Text
from threadkeeper.core.threads import ACTIVE_SECONDS
from threadkeeper.core.workspace import find_project_root
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.finding_summaries import format_location
from threadkeeper.storage.jobs import PRIORITY_TURN
from threadkeeper.storage.journal import JournalEntry
from threadkeeper.storage.recovery import contain_failure


def announce_change(context: Context, entry: JournalEntry, steps: list[Step]) -> None:
    """Call it when `entry` has been applied or undone. A failure is logged, because the change stands regardless."""
    try:
        store, project = context.notifications, find_project_root(entry.workspace)
        with store.connection:
            if entry.finding_id:
                store.publications.set_withdrawn(project, entry.finding_id, entry.state == "applied")
            if entry.thread_update:
                text = _format_update(entry, entry.thread_update, format_edited_paths(steps, entry.workspace))
                for thread_id in store.threads.list_active_thread_ids(project, time.time() - ACTIVE_SECONDS):
                    store.mailbox.queue_message(thread_id, text, is_for_user=False)
        # Hooks withhold the other findings of a changed file until it has been checked again.
        if entry.thread_update and store.get_cached_value("installed_at"):
            context.jobs.enqueue_job("check", {"workspace": entry.workspace}, priority=PRIORITY_TURN)
    except Exception as error:
        contain_failure("announcement", error)


def format_edited_paths(steps: list[Step], workspace: str) -> str:
    """Return the files that `steps` edit, without git's own."""
    paths = [step.edit.path for step in steps if isinstance(step, FileStep)]
    return ", ".join(format_location(path, workspace) for path in paths if ".git" not in PurePath(path).parts)


def _format_update(entry: JournalEntry, thread_update: str, paths: str) -> Text:
    if entry.state == "applied":
        return Text(thread_update, f"{paths} 中的规则已修改，请以文件的当前内容为准。")
    return Text(
        f"The last change to the rules in {paths} was undone; follow that file as it is now.",
        f"对 {paths} 中规则的修改已撤销，请以文件的当前内容为准。",
    )
