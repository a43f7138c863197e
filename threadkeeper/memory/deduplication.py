"""The step that leaves one note for each meaning, with all its sources."""

from msgspec.structs import replace

from threadkeeper.memory import thresholds
from threadkeeper.memory.files import NoteFile
from threadkeeper.memory.relations import NoteComparer
from threadkeeper.memory.update import confirm_note


def deduplicate_notes(file: NoteFile, comparer: NoteComparer) -> None:
    """Merge duplicates in at most three rounds. `file.merged_ids` records each merge."""
    try:
        for _ in range(thresholds.MAX_DEDUPLICATION_ROUNDS):
            if not _merge_duplicates(file, comparer):
                return
    finally:
        for note in list(file.notes.values()):
            if note.replaced_by in file.merged_ids:
                file.save_note(replace(note, replaced_by=file.resolve_id(note.replaced_by)))


def _merge_duplicates(file: NoteFile, comparer: NoteComparer) -> bool:
    note_count = len(file.notes)
    for survivor, duplicate in comparer.find_duplicates(file.list_current_notes()):
        if survivor.id in file.notes and duplicate.id in file.notes:
            file.save_note(confirm_note(file.notes[survivor.id], file.notes[duplicate.id]))
            file.remove_note(duplicate.id)
            file.merged_ids[duplicate.id] = survivor.id
    return len(file.notes) < note_count
