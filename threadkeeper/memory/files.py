"""The Markdown files that are the source of truth for notes and the profile, and drafts of changes to them."""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.notes import Note, NoteKind, Source
from threadkeeper.core.paths import get_data_path
from threadkeeper.core.text_files import build_text_edit, decode_text, read_file_bytes
from threadkeeper.memory import markup
from threadkeeper.memory.blocks import BlockChange, compute_id, normalize_block, splice_blocks, split_blocks

PROFILE = ""
"""The `project` of the profile."""
MAX_FILE_BYTES = 64 * 1024 * 1024

_NOTES_HEADING = "## Notes"
_SOURCES_HEADING = "## Sources"
_PROFILE_HEADINGS: dict[NoteKind, str] = {
    "identity": "## About the user",
    "preference": "## Preferences",
    "goal": "## Current goals",
}
_GUIDE = "<!-- Edit freely: reword, delete or add bullets and paragraphs. threadkeeper keeps your edits. -->"
_MAX_NAME_LENGTH = 40


def get_notes_path(project: str) -> str:
    if project == PROFILE:
        return str(get_data_path("memory", "profile.md"))
    name = re.sub(r"\W+", "-", os.path.basename(project))[:_MAX_NAME_LENGTH]
    return str(get_data_path("memory", "notes", f"{name}{compute_id('-', project)}.md"))


def get_backup_directory(project: str) -> Path:
    return get_data_path("memory", "backups", Path(get_notes_path(project)).stem)


def read_backups(project: str) -> list[NoteFile]:
    return [NoteFile(project, str(path)) for path in sorted(get_backup_directory(project).glob("*.md"))]


def build_empty_text(project: str) -> str:
    title = "# Profile" if project == PROFILE else f"# Memory of {markup.normalize_spacing(project)}"
    headings = _PROFILE_HEADINGS.values() if project == PROFILE else [_NOTES_HEADING]
    return "\n\n".join([title, _GUIDE, *headings, _SOURCES_HEADING]) + "\n"


class NoteBlocks:
    """A notes file that is split into blocks, of which none is parsed yet."""

    def __init__(self, project: str, path: str | None = None) -> None:
        self.project = project
        self.path = path or get_notes_path(project)
        self.content = read_file_bytes(self.path, MAX_FILE_BYTES)
        self.modified_at = 0.0 if self.content is None else os.stat(self.path).st_mtime
        self.text = build_empty_text(project) if self.content is None else _decode_notes(self.path, self.content)
        self.blocks = split_blocks(self.text, project)

    def get_line_numbers(self) -> dict[str, int]:
        """Return the first line of each block, by key."""
        line_counts = (block.text.count("\n") for block in self.blocks.values())
        return dict(zip(self.blocks, itertools.accumulate(line_counts, initial=1), strict=False))

    def parse_sources(self, labels: Iterable[str]) -> dict[str, Source]:
        blocks = ((label, self.blocks[label]) for label in labels if label in self.blocks)
        return {
            label: source
            for label, block in blocks
            if block.kind == "footnote" and (source := markup.parse_source(block.text))
        }


class NoteFile(NoteBlocks):
    """The notes of one project, or the profile. Its methods change a draft, which `list_changes` returns."""

    def __init__(self, project: str, path: str | None = None) -> None:
        super().__init__(project, path)
        self.sources = self.parse_sources(self.blocks)
        parsed = (
            markup.parse_note(block.text, key, project, self.sources)
            for key, block in self.blocks.items()
            if block.kind == "item"
        )
        self.notes: dict[str, Note] = {note.id: note for note in parsed if note.text}
        self.original_notes = dict(self.notes)
        self.merged_ids: dict[str, str] = {}
        """For each note that the draft merged, the note that it was merged into."""
        self._labels = {source: label for label, source in reversed(self.sources.items())}
        self._draft: dict[str, str | None] = {}
        self._headings: dict[str, str] = {}

    def list_current_notes(self) -> list[Note]:
        return [note for note in self.notes.values() if note.state != "superseded"]

    def resolve_id(self, note_id: str) -> str:
        while note_id in self.merged_ids:
            note_id = self.merged_ids[note_id]
        return note_id

    def save_note(self, note: Note) -> None:
        """Add `note`, or replace the note with its ID. An unchanged text keeps its bytes."""
        previous = self.notes.get(note.id)
        if note != previous:
            self._write_note(note, self.get_block(note.id) if previous and previous.text == note.text else None)

    def remove_note(self, note_id: str) -> None:
        del self.notes[note_id]
        self._draft[note_id] = None

    def merge_footnotes(self) -> None:
        """Give each source one footnote, and remove those that nothing cites."""
        for note in list(self.notes.values()):
            block = self.get_block(note.id) or ""
            cited = markup.REFERENCE_PATTERN.findall(block)
            if cited != list(dict.fromkeys(self._labels[source] for source in note.sources)):
                self._write_note(note, block)
        self.remove_uncited_footnotes()

    def remove_uncited_footnotes(self) -> None:
        texts = (self.get_block(key) or "" for key in {*self.blocks, *self._draft} - self.sources.keys())
        uncited = self.sources.keys() - set(markup.REFERENCE_PATTERN.findall("".join(texts)))
        for label in uncited:
            if self._labels.get(source := self.sources.pop(label)) == label:
                del self._labels[source]
            self._draft[label] = None

    def count_removed_footnotes(self) -> int:
        return sum(block.kind == "footnote" and self.get_block(key) is None for key, block in self.blocks.items())

    def get_block(self, key: str) -> str | None:
        return self._draft[key] if key in self._draft else normalize_block(self.blocks.get(key))

    def list_changes(self) -> list[BlockChange]:
        """Return the replacements and removals in file order, then the insertions."""
        changes, anchor, heading = [], "", ""
        section_ends: dict[str, str] = {}
        for key, block in self.blocks.items():
            if key in self._draft:
                changes.append(BlockChange(key, normalize_block(block), self._draft[key], anchor))
            heading = block.text.strip() if block.text.startswith("## ") else heading
            if block.text.strip():
                section_ends[heading] = key
            anchor = key
        changes += [
            BlockChange(key, None, text, section_ends.get(self._headings.get(key, ""), ""))
            for key, text in self._draft.items()
            if key not in self.blocks
        ]
        return [change for change in changes if change.before != change.after]

    def build_content(self, changes: Sequence[BlockChange]) -> bytes:
        """Return the file's bytes, as they were read, with `changes`."""
        return build_text_edit(self.path, self.content, splice_blocks(self.text, self.blocks, changes)).after or b""

    def _write_note(self, note: Note, block: str | None) -> None:
        labels = list(dict.fromkeys(map(self._save_source, note.sources)))
        self.notes[note.id] = note
        self._draft[note.id] = markup.format_note(note, labels, block)
        self._headings[note.id] = _PROFILE_HEADINGS.get(note.kind, "") if self.project == PROFILE else _NOTES_HEADING

    def _save_source(self, source: Source) -> str:
        if source not in self._labels:
            label = markup.compute_label(source)
            while label in self.sources:
                label = compute_id("s", label)
            self._labels[source], self.sources[label] = label, source
            self._draft[label], self._headings[label] = markup.format_source(source, label), _SOURCES_HEADING
        return self._labels[source]


class NoteFiles(dict[str, NoteFile]):
    """The files that one operation has read, by project. A lookup reads a missing one."""

    def __missing__(self, project: str) -> NoteFile:
        self[project] = NoteFile(project)
        return self[project]


def _decode_notes(path: str, content: bytes) -> str:
    """A crash of the system can leave blocks of NUL bytes, which must not be read as a note or as a deleted one."""
    advice = "If it is damaged, restore it from a backup or move it aside."
    try:
        text = decode_text(path, content)
    except UnreadableFileError as error:
        raise UnreadableFileError(path, f"{error.cause.en}. {advice}") from error
    if "\0" in text:
        raise UnreadableFileError(path, f"it contains NUL bytes; remove them. {advice}")
    return text
