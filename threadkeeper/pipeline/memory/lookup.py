"""Reads notes from their files, as the viewer may see them."""

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.notes import Note
from threadkeeper.memory.files import PROFILE, NoteFile, read_backups
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.index import identify_viewer, list_projects

MIN_PREFIX_LENGTH = 4


def list_visible_notes(context: Context, project: str) -> list[Note]:
    return _filter_visible_notes(context, NoteFile(project))


def find_note(context: Context, workspace: str, note_id: str, *, include_backups: bool = False) -> Note:
    """Return the note or profile entry whose ID is `note_id` or starts with it, looking in `workspace` first."""
    projects = dict.fromkeys((*list_projects(context, workspace), PROFILE, *list_projects(context)))
    backups = [file for project in projects for file in read_backups(project)] if include_backups else []
    for file in (*map(NoteFile, projects), *backups) if len(note_id) >= MIN_PREFIX_LENGTH else ():
        notes = [note for note in _filter_visible_notes(context, file) if note.id.startswith(note_id.lower())]
        if len(notes) > 1:
            raise ThreadkeeperError(f"{len(notes)} notes start with {note_id}; give more of the ID")
        if notes:
            return notes[0]
    raise ThreadkeeperError(f"no note has the ID {note_id}; `threadkeeper memory list --all` prints the IDs")


def _filter_visible_notes(context: Context, file: NoteFile) -> list[Note]:
    viewer = identify_viewer(context)
    notes = (note for note in file.notes.values() if note.is_visible_to(viewer))
    return [note for note in notes if not any(map(context.config.is_excluded, note.directories))]
