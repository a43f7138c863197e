"""Keeps the profile in step with the notes that describe the user."""

import os
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from threadkeeper.core.notes import Note, Source
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.memory.audit import record_verdict, supersede_notes
from threadkeeper.memory.blocks import compute_id
from threadkeeper.memory.files import PROFILE, NoteFile, NoteFiles, get_notes_path
from threadkeeper.memory.relations import NoteComparer
from threadkeeper.memory.update import merge_sources


def refresh_profile(profile: NoteFile, file: NoteFile) -> None:
    """Make the entries cite the current notes of `file` as they are now, and remove those that then cite nothing."""
    for entry in list(profile.notes.values()):
        other_sources = [source for source in entry.sources if not _cites_file(source, file.path)]
        if len(other_sources) == len(entry.sources):
            continue
        cited = [note for note_id in entry.note_ids if (note := file.notes.get(file.resolve_id(note_id)))]
        current = [note for note in cited if note.state != "superseded"]
        sources = merge_sources([*other_sources, *(_cite_note(note, file) for note in current)])
        for note in cited:
            if note.state == "superseded":
                file.save_note(replace(note, is_profiled=False))
        directories = {*entry.directories, *(path for note in current for path in (note.project, *note.directories))}
        entry = replace(entry, directories=tuple(sorted(directories)))  # noqa: PLW2901
        if entry.is_edited:
            profile.save_note(replace(entry, sources=sources))
        elif sources:
            text = entry.text if any(source.quote == entry.text for source in sources) else sources[-1].quote
            state = entry.state if other_sources or entry.state == "superseded" else min(note.state for note in current)
            profile.save_note(replace(entry, sources=sources, text=text, state=state))
        else:
            profile.remove_note(entry.id)
    profile.remove_uncited_footnotes()


def extend_profile(profile: NoteFile, file: NoteFile, shared_commitment_ids: Collection[str]) -> None:
    """Add an entry for each note about the user, and for each that the user has also said in another project."""
    for note in file.list_current_notes():
        is_shared = any(commitment_id in shared_commitment_ids for commitment_id in note.commitment_ids)
        is_new = note.state == "active" and not note.is_profiled and note.principal != UNKNOWN_PRINCIPAL
        if is_new and (note.kind != "project" or is_shared):
            entry = Note(
                id=compute_id("p", note.id),
                text=note.text,
                principal=note.principal,
                kind="preference" if note.kind == "project" else note.kind,
                sources=(_cite_note(note, file),),
            )
            if entry.id not in profile.notes:
                profile.save_note(entry)
            file.save_note(replace(note, is_profiled=True))


def audit_profile(files: NoteFiles, projects: Collection[str], comparer: NoteComparer) -> None:
    """What the user says about themselves in one project also supersedes their notes in the other `projects`."""
    profile = files[PROFILE]
    entries = [entry for entry in profile.list_current_notes() if entry.kind != "goal"]
    supersede_notes(profile, comparer, entries)
    for entry in [profile.notes[entry.id] for entry in entries if profile.notes[entry.id].state == "superseded"]:
        replacement = profile.notes[entry.replaced_by]
        for note in list(list_cited_notes(entry, files, projects)):
            if note.kind != "project":
                replaced_by = (replacement.id, *replacement.note_ids)[-1]
                record_verdict(files[note.project], note.id, "superseded", "replaced", replaced_by)


def list_cited_notes(entry: Note, files: NoteFiles, projects: Collection[str]) -> Iterator[Note]:
    for project in projects:
        path = get_notes_path(project)
        for source in entry.sources:
            if _cites_file(source, path) and (note := files[project].notes.get(source.message_id)):
                yield note


def _cites_file(source: Source, path: str) -> bool:
    """Only the name is compared, because the data directory can move."""
    return source.role == "note" and os.path.basename(source.path) == os.path.basename(path)


def _cite_note(note: Note, file: NoteFile) -> Source:
    return Source(path=file.path, quote=note.text, timestamp=note.last_said_at, message_id=note.id, role="note")
