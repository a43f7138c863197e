"""Brings the search index up to date with the Markdown files, whoever edited them."""

import json
import math
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.file_signatures import get_file_signature
from threadkeeper.core.notes import Note, Source
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.memory import markup
from threadkeeper.memory.blocks import compute_id
from threadkeeper.memory.files import PROFILE, NoteBlocks, NoteFile, get_notes_path
from threadkeeper.memory.phrases import extract_claim
from threadkeeper.storage.note_index import NoteIndex

type IndexedNote = tuple[dict[str, object], list[str]]


class Wording(NamedTuple):
    """What finds a note: the text for the model, and the terms for full-text search."""

    claim: str
    terms: list[str]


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
                    file = NoteFile(project) if project == PROFILE else NoteBlocks(project)
                except UnreadableFileError as error:
                    problems.append(str(error))
                    unreadable.add(project)
                else:
                    notes = (
                        _read_profile(index, file, {*projects} - unreadable)
                        if isinstance(file, NoteFile)
                        else _read_notes(index, file)
                    )
                    index.replace_scope(project, path, signature, list(notes))
        index.retain_scopes([project for project in paths if project not in unreadable])


def compute_importance(note: Note) -> float:
    """Return a factor of about 1, which rises with the confidence that `note` is durable and with each repetition."""
    confidence = 1.0 if note.is_edited else note.confidence
    repetition = math.log2(min(max(len(note.mentions), 1), 8))
    return (0.85 + 0.15 * confidence) * (1 + 0.03 * repetition) * (1.0 if note.state == "active" else 0.85)


def _read_notes(index: NoteIndex, file: NoteBlocks) -> Iterator[IndexedNote]:
    """Only the notes whose Markdown has changed since the last call are parsed."""
    stored, lines = {row["digest"]: row for row in index.list_notes([file.project])}, file.get_line_numbers()
    current: dict[str, Note] = {}
    superseded: dict[str, Note] = {}
    for key, block in file.blocks.items():
        if block.kind != "item":
            continue
        labels = markup.REFERENCE_PATTERN.findall(block.text)
        digest = compute_id(key, block.text, *(file.blocks[label].text for label in labels if label in file.blocks))
        if row := stored.get(digest):
            note, wording = _decode_row(row)
        else:
            note = _prepare_note(markup.parse_note(block.text, key, file.project, file.parse_sources(labels)))
            wording = _extract_wording(note)
        if note.state == "superseded":
            superseded[key] = note
        elif note.text and (file.project != PROFILE or note.is_edited):
            if not note.sources or note.sources[0].path == file.path:
                location = Source(path=file.path, line=lines[key], quote=note.text, timestamp=file.modified_at)
                note = replace(note, sources=(location,))
            current[key] = note
            yield _build_row(note, wording, digest=digest)
    yield from _index_replaced_wordings(current, superseded)


def _index_replaced_wordings(current: Mapping[str, Note], superseded: Mapping[str, Note]) -> Iterator[IndexedNote]:
    """The news of a change often omits the topic, so the wording of the replaced note finds its replacement too."""
    for note in superseded.values():
        note_id, visited_ids = note.replaced_by, set()
        while note_id in superseded and note_id not in visited_ids:
            visited_ids.add(note_id)
            note_id = superseded[note_id].replaced_by
        if (replacement := current.get(note_id)) and replacement.speaker_key == note.speaker_key:
            directories = (*replacement.directories, *note.directories)
            yield _build_row(replace(replacement, directories=directories), _extract_wording(note))


def _read_profile(index: NoteIndex, profile: NoteFile, projects: set[str]) -> Iterator[IndexedNote]:
    """An entry in threadkeeper's wording stands for its newest note, so it follows every edit of that note."""
    yield from _read_notes(index, profile)
    for entry in profile.list_current_notes():
        rows = [row for row in index.select_notes("id", entry.note_ids) if row["scope"] in projects]
        if rows and not entry.is_edited:
            newest_id = max(rows, key=lambda row: row["said_at"])["id"]
            origins = json.dumps([row["scope"] for row in rows])
            yield from (_build_row(*_decode_row(row), origins=origins) for row in rows if row["id"] == newest_id)


def _prepare_note(note: Note) -> Note:
    sources = tuple(source for source in note.sources if source.role in ("user", "assistant"))
    return replace(note, text=redact_secrets(note.text) if note.is_edited else note.text, sources=sources)


def _extract_wording(note: Note) -> Wording:
    """The other wordings of a merged note find it too, in whichever language they are."""
    claim = extract_claim(note.text)
    quotes = () if note.is_edited else (source.quote for source in note.sources if source.quote != note.text)
    return Wording(claim, extract_search_terms(" ".join((claim, *quotes))))


def _decode_row(row: sqlite3.Row) -> tuple[Note, Wording]:
    return msgspec.json.decode(row["body"], type=Note), Wording(row["claim"], row["terms"].split())


def _build_row(note: Note, wording: Wording, *, origins: str = "", digest: str = "") -> IndexedNote:
    columns: dict[str, object] = {
        "origins": origins,
        "id": note.id,
        "text": note.text,
        "claim": wording.claim,
        "principal": note.principal,
        "thread_ids": " ".join(note.thread_ids),
        "commitment_ids": " ".join(note.commitment_ids),
        "is_active": note.state == "active",
        "said_at": note.last_said_at,
        "importance": compute_importance(note),
        "mention_times": msgspec.json.encode({item.thread_id: item.timestamp for item in note.mentions}).decode(),
        "directories": msgspec.json.encode(note.directories).decode(),
        "terms": " ".join(wording.terms),
        "digest": digest,
        "body": msgspec.json.encode(note),
    }
    return columns, wording.terms
