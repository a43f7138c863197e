"""The `memory` subcommands with which the user changes memory: `edit`, `delete`, `prune` and `reset`."""

from typing import TYPE_CHECKING

import click

from threadkeeper.cli.confirmation import (
    add_confirmation_options,
    confirm_and_apply,
    is_interactive,
    recover_before_planning,
    request_confirmation,
)
from threadkeeper.cli.memory.shared import get_workspace, require_owner
from threadkeeper.cli.output import open_context, print_text
from threadkeeper.core.formatting import Text, format_count, join_sentences
from threadkeeper.core.paths import get_report_path
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.index import open_note_index
from threadkeeper.pipeline.memory.lookup import find_note

if TYPE_CHECKING:
    from threadkeeper.core.notes import NoteState

_TRANSCRIPT_NOTICE = Text(
    "Transcripts, archives and instruction files are never altered by this, and keep their text.",
    "会话记录、归档和指令文件不受影响，其中的文字仍会保留。",
)


@click.command("edit")
@click.argument("note_id", metavar="[ID]", required=False)
@click.option("--text", help="The new wording.")
@click.option("--state", type=click.Choice(["active", "superseded"]), help="Keep the note, or stop retrieving it.")
@add_confirmation_options
def edit_command(note_id: str | None, text: str | None, state: NoteState | None, dry_run: bool, yes: bool) -> None:
    """Reword a note or end its review. Without options, open its file in your editor."""
    from threadkeeper.actions.memory.editing import plan_edit

    with open_context(use_model=False) as context:
        recover_before_planning(context, dry_run=dry_run)
        workspace = get_workspace()
        note = find_note(context, workspace, note_id) if note_id else None
        if note and (text is not None or state):
            # The options state the whole change, and the file is threadkeeper's own.
            confirm_and_apply(context, plan_edit(context, workspace, note, text, state), dry_run=dry_run, yes=True)
        elif text is not None or state or dry_run or not is_interactive():
            raise click.UsageError("give an ID with --text or --state; `threadkeeper memory list` prints the IDs")
        else:
            _open_editor(context, workspace, note.project if note else None)
        open_note_index(context, workspace)


@click.command("delete")
@click.argument("note_id", metavar="ID")
@add_confirmation_options
def delete_command(note_id: str, dry_run: bool, yes: bool) -> None:
    """Erase an item everywhere that threadkeeper stores it.

    It is never learned again from old threads. This cannot be undone.
    """
    from threadkeeper.actions.memory.deletion import Deletion

    with open_context(use_model=False) as context:
        recover_before_planning(context, dry_run=dry_run)
        deletion = Deletion(context, find_note(context, get_workspace(), note_id, include_backups=True))
        print_text(
            Text(
                "Erase from notes, the profile, commitments, the index, caches, the journal and backups:",
                "将从笔记、画像、约定、索引、缓存、日志和备份中彻底删除：",
            ),
            bold=True,
        )
        for key, text in {note.id: note.text for note in deletion.notes}.items():
            print_text(f"{key}  {text}")
        for entry in deletion.list_lost_changes():
            print_text(
                Text(
                    f"Change {entry.id} ({entry.summary.en}) holds it too, and can no longer be undone.",
                    f"改动 {entry.id}（{entry.summary.zh}）也包含它，删除后将无法撤销该改动。",
                ),
                fg="yellow",
            )
        print_text(join_sentences(Text("This cannot be undone.", "此操作无法撤销。"), _TRANSCRIPT_NOTICE), fg="yellow")
        if request_confirmation(Text("Erase it?", "确定删除吗？"), dry_run=dry_run, yes=yes):
            deletion.erase_item()
            print_text(Text("Erased.", "已删除。"))


@click.command("prune")
@click.option("--older-than", "days", metavar="DAYS", type=click.IntRange(0, 10**6), required=True, help="The age.")
@click.option("--all", "include_all", is_flag=True, help="Prune every workspace.")
@add_confirmation_options
def prune_command(days: int, include_all: bool, dry_run: bool, yes: bool) -> None:
    """Delete threadkeeper's copies of old messages. Notes keep their quotes."""
    from threadkeeper.pipeline.memory.backlog import measure_backlog
    from threadkeeper.pipeline.threads.loading import load_threads
    from threadkeeper.storage.index.erasure import delete_events, find_old_events

    with open_context(use_model=False) as context:
        require_owner(context, "prune")
        threads = load_threads(context, None if include_all else [get_workspace()])
        source_keys = [source.key for thread in threads for source in thread.own_sources]
        kinds_by_row = find_old_events(context.index.connection, source_keys, context.now - days * SECONDS_PER_DAY)
        if not kinds_by_row:
            print_text(
                Text(
                    f"No stored message is older than {format_count(days, 'day')}.", f"没有超过 {days:,} 天的消息副本。"
                )
            )
            return
        message_count = sum(kind == "Message" for kind in kinds_by_row.values())
        print_text(
            Text(
                f"Delete {format_count(message_count, 'stored message')}. {_TRANSCRIPT_NOTICE.en}",
                f"将删除 {message_count:,} 条消息副本。{_TRANSCRIPT_NOTICE.zh}",
            )
        )
        if (backlog := measure_backlog(context, threads)).thread_count:
            notice = Text("A pruned message cannot become a note.", "删除的消息不能再整理成笔记。")
            print_text(join_sentences(notice, backlog.format_summary()), fg="yellow")
        if request_confirmation(Text("Delete them?", "确定删除吗？"), dry_run=dry_run, yes=yes):
            delete_events(context.index.connection, kinds_by_row)
            get_report_path().unlink(missing_ok=True)
            print_text(Text("Pruned.", "已删除。"))


@click.command("reset")
@add_confirmation_options
def reset_command(dry_run: bool, yes: bool) -> None:
    """Move this workspace's notes to a backup, and start over."""
    from threadkeeper.actions.memory.editing import plan_reset

    with open_context(use_model=False) as context:
        require_owner(context, "reset")
        recover_before_planning(context, dry_run=dry_run)
        if confirm_and_apply(context, plan_reset(context, get_workspace()), dry_run=dry_run, yes=yes):
            get_report_path().unlink(missing_ok=True)
        open_note_index(context)


def _open_editor(context: Context, workspace: str, project: str | None) -> None:
    from threadkeeper.core.atomic_files import write_file_atomically
    from threadkeeper.core.workspace import find_project_root
    from threadkeeper.memory.files import NoteFile

    require_owner(context, "edit")
    file = NoteFile(find_project_root(workspace) if project is None else project)
    if file.content is None:
        write_file_atomically(file.path, file.build_content([]))
    click.edit(filename=file.path)


COMMANDS = (edit_command, delete_command, prune_command, reset_command)
