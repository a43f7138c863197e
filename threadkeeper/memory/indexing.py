"""Brings the search index up to date with the Markdown files, whoever edited them."""

import json
import math
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.file_signatures import get_file_signature
from threadkeeper.core.notes import Note, Source
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.memory.files import PROFILE, NoteFile, get_notes_path
from threadkeeper.memory.phrases import extract_claim
from threadkeeper.storage.note_index import NoteIndex

type IndexedNote = tuple[dict[str, object], list[str]]


def update_note_index(index: NoteIndex, projects: Sequence[str], problems: list[str]) -> None:
    """Index the changed files among the profile and `projects`, and drop every other project.

    An unreadable file is added to `problems`, and has no notes in the index until it is repaired.
    """
    paths = {project: get_notes_path(project) for project in (*projects, PROFILE)}
    if index.get_signatures() == {path: get_file_signature(path) for path in paths.values()}:
        return
    with index.connection:
        stored, unreadable = index.get_signatures(), set[str]()
        for project, path in paths.items():
            # The profile comes last, and depends on every other file.
            if (signature := get_file_signature(path)) != stored.get(path) or project == PROFILE:
                try:
                    file = NoteFile(project)
                except UnreadableFileError as error:
                    problems.append(str(error))
                    unreadable.add(project)
                else:
                    notes = (
                        _read_profile(index, file, {*projects} - unreadable)
                        if project == PROFILE
                        else _read_notes(file)
                    )
                    index.replace_scope(project, path, signature, list(notes))
        index.retain_scopes([project for project in paths if project not in unreadable])


def compute_importance(note: Note) -> float:
    """Return a factor of about 1, which rises with the confidence that `note` is durable and with each repetition."""
    confidence = 1.0 if note.is_edited else note.confidence
    repetition = math.log2(min(max(len(note.mentions), 1), 8))
    return (0.85 + 0.15 * confidence) * (1 + 0.03 * repetition) * (1.0 if note.state == "active" else 0.85)


def _read_notes(file: NoteFile) -> Iterator[IndexedNote]:
    lines = file.get_line_numbers()
    for note in file.list_current_notes():
        if file.project != PROFILE or note.is_edited:
            text = redact_secrets(note.text) if note.is_edited else note.text
            sources = tuple(source for source in note.sources if source.role in ("user", "assistant"))
            location = Source(path=file.path, line=lines[note.id], quote=text, timestamp=file.modified_at)
            yield _build_row(replace(note, text=text, sources=sources or (location,)))


def _read_profile(index: NoteIndex, profile: NoteFile, projects: set[str]) -> Iterator[IndexedNote]:
    """An entry in threadkeeper's wording stands for its newest note, so it follows every edit of that note."""
    yield from _read_notes(profile)
    for entry in profile.list_current_notes():
        rows = [row for row in index.select_notes("id", entry.note_ids) if row["scope"] in projects]
        if rows and not entry.is_edited:
            note = msgspec.json.decode(max(rows, key=lambda row: row["said_at"])["body"], type=Note)
            yield _build_row(note, json.dumps([row["scope"] for row in rows]))


def _build_row(note: Note, origins: str = "") -> IndexedNote:
    claim = extract_claim(note.text)
    columns: dict[str, object] = {
        "origins": origins,
        "id": note.id,
        "text": note.text,
        "claim": claim,
        "principal": note.principal,
        "thread_ids": " ".join(note.thread_ids),
        "commitment_ids": " ".join(note.commitment_ids),
        "is_active": note.state == "active",
        "said_at": note.last_said_at,
        "importance": compute_importance(note),
        "mention_times": json.dumps({source.thread_id: source.timestamp for source in note.mentions}),
        "body": msgspec.json.encode(note),
    }
    # The other wordings of a merged note find it too, in whichever language they are.
    wordings = () if note.is_edited else (source.quote for source in note.sources if source.quote != note.text)
    return columns, extract_search_terms(" ".join((claim, *wordings)))
