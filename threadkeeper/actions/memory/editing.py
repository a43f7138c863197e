"""The user's own changes to memory: editing one note, and resetting a workspace."""

import os
import time
from collections.abc import Iterable

from msgspec.structs import replace

from threadkeeper.actions.changes import ChangeSet
from threadkeeper.actions.memory.steps import BackupStep, build_marks_step, build_notes_steps
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.core.notes import Note, NoteState
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.workspace import find_project_root
from threadkeeper.memory.files import PROFILE, NoteFile, NoteFiles, get_backup_directory
from threadkeeper.memory.markup import normalize_spacing
from threadkeeper.memory.profile import refresh_profile
from threadkeeper.pipeline.context import Context


def plan_edit(context: Context, workspace: str, note: Note, text: str | None, state: NoteState | None) -> ChangeSet:
    """A note with new wording is active, unless `state` says otherwise."""
    if text is not None:
        if not any(map(str.isalnum, text)):
            raise ThreadkeeperError(f"--text has no words; to remove the note: threadkeeper memory delete {note.id}")
        note = replace(note, text=normalize_spacing(redact_secrets(text)), is_edited=True)
    files = NoteFiles()
    files[note.project].save_note(replace(note, state=state or "active", reviewed_at=int(context.now)))
    if note.project != PROFILE:
        refresh_profile(files[PROFILE], files[note.project])
    return ChangeSet(
        summary=Text(f"Edit the note {note.id}", f"修改笔记 {note.id}"),
        workspace=workspace,
        steps=build_notes_steps(files),
    )


def plan_reset(context: Context, workspace: str) -> ChangeSet:
    """Move the workspace's notes to a backup and return their messages to the backlog. Deleted notes stay deleted."""
    project, files = find_project_root(workspace), NoteFiles()
    file = NoteFile(project)
    if file.content is None:
        raise ThreadkeeperError(f"{workspace} has no notes to reset; `threadkeeper memory consolidate` creates them")
    stored_marks = context.memory_state.get_marks(project)
    cleared_keys = {key for key in stored_marks if key.startswith("thread ")}
    cleared_keys.update(_list_message_ids(context, project, file.notes.values()))
    file.notes.clear()
    refresh_profile(files[PROFILE], file)
    backup_path = os.path.join(get_backup_directory(project), f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.md")
    return ChangeSet(
        summary=Text("Reset the notes", "重置笔记"),
        workspace=workspace,
        steps=[
            BackupStep(project=project, backup_path=backup_path),
            *build_notes_steps(files),
            build_marks_step(project, stored_marks, dict.fromkeys(cleared_keys)),
        ],
        notices=[
            Text(
                "The next consolidation learns the notes again. Your manual edits remain only in the backup.",
                "下次整理时会重新生成笔记。你手动修改的内容只保留在备份里。",
            )
        ],
    )


def _list_message_ids(context: Context, project: str, notes: Iterable[Note]) -> set[str]:
    request_ids = {item.id: item.request_ids for item in context.commitments.list_commitments(project)}
    message_ids: set[str] = set()
    for note in notes:
        message_ids.update(source.message_id for source in note.mentions)
        message_ids.update(*(request_ids.get(commitment_id, ()) for commitment_id in note.commitment_ids))
    return message_ids
