"""The reversible steps on notes files. They address blocks by key, so edits elsewhere in a file never conflict."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from threadkeeper.actions.steps import Step
from threadkeeper.core.atomic_files import remove_temporary_file, write_file_atomically
from threadkeeper.core.directories import create_private_directory
from threadkeeper.core.errors import ConflictError
from threadkeeper.core.formatting import Text
from threadkeeper.core.notes import Note
from threadkeeper.core.patches import format_unified_diff
from threadkeeper.core.text_files import FileEdit
from threadkeeper.memory.blocks import MARKER_PATTERN, BlockChange
from threadkeeper.memory.files import PROFILE, NoteFile, NoteFiles, build_empty_text, get_notes_path
from threadkeeper.memory.markup import REFERENCE_PATTERN, parse_note, parse_source
from threadkeeper.pipeline.context import Context


class NotesStep(Step, kw_only=True):
    """Splices `changes` into the notes of `project`. `undo` skips each block that has changed since."""

    project: str
    changes: list[BlockChange]
    is_new_file: bool = False
    kept_count: int = 0

    def describe(self) -> str:
        return self._format_diff(self.changes)

    def prepare_apply(self, context: Context) -> None:
        self.is_new_file = self._read_expected_file().content is None

    def apply(self, context: Context) -> None:
        if self.project != PROFILE:
            context.memory_state.record_project(self.project)
        file = self._read_expected_file()
        write_file_atomically(file.path, file.build_content(self.changes))

    def prepare_revert(self, context: Context) -> None:
        file = NoteFile(self.project)
        self.kept_count = sum(file.get_block(item.key) not in (item.before, item.after) for item in self.changes)

    def describe_revert(self) -> str | Text:
        diff = self._format_diff(self._select_inverse_changes(NoteFile(self.project)))
        if not self.kept_count:
            return diff
        return Text(
            f"{diff}Notes that have changed since, and stay as they are: {self.kept_count}",
            f"{diff}有 {self.kept_count} 条笔记后来又改过，保持不变。",
        )

    def revert(self, context: Context) -> None:
        file = NoteFile(self.project)
        remove_temporary_file(file.path)
        if changes := self._select_inverse_changes(file):
            content = file.build_content(changes)
            if self.is_new_file and content == build_empty_text(self.project).encode():
                os.unlink(file.path)
            else:
                write_file_atomically(file.path, content)

    def parse_notes(self) -> Iterator[Note]:
        """Yield each changed note as it was before and after, with the sources that the step changed too."""
        blocks = [(item.key, text) for item in self.changes for text in (item.before, item.after) if text]
        sources = {key: source for key, text in blocks if text.startswith("[^") and (source := parse_source(text))}
        return (parse_note(text, key, self.project, sources) for key, text in blocks if not text.startswith("[^"))

    def _read_expected_file(self) -> NoteFile:
        file = NoteFile(self.project)
        if any(file.get_block(change.key) != change.before for change in self.changes):
            raise ConflictError(f"{file.path} changed meanwhile and was left as it is; run the command again")
        return file

    def _select_inverse_changes(self, file: NoteFile) -> list[BlockChange]:
        """A footnote stays while a block that stays cites it."""
        changes = {item.key: item.build_inverse() for item in self.changes if file.get_block(item.key) == item.after}
        texts = [block.text for key, block in file.blocks.items() if key not in changes and block.kind != "footnote"]
        cited_labels = set(REFERENCE_PATTERN.findall("".join(texts)))
        return [change for change in changes.values() if change.after is not None or change.key not in cited_labels]

    def _format_diff(self, changes: list[BlockChange]) -> str:
        """Return a diff of the changed notes alone, without their footnotes and markers."""
        notes = [change for change in changes if not (change.before or change.after or "").startswith("[^")]
        before, after = (
            REFERENCE_PATTERN.sub("", MARKER_PATTERN.sub("", "".join(filter(None, texts)))).replace(" \n", "\n")
            for texts in ([change.before for change in notes], [change.after for change in notes])
        )
        return format_unified_diff(FileEdit(get_notes_path(self.project), before.encode(), after.encode()))


class MarksStep(Step, kw_only=True):
    """Records what was processed. `undo` returns it to the backlog."""

    project: str
    marks: dict[str, str | None]
    previous_marks: dict[str, str | None]

    def apply(self, context: Context) -> None:
        context.memory_state.set_marks(self.project, self.marks)

    def revert(self, context: Context) -> None:
        context.memory_state.set_marks(self.project, self.previous_marks)


class BackupStep(Step, kw_only=True):
    """Moves the notes file of `project` to `backup_path`."""

    project: str
    backup_path: str

    def describe(self) -> Text:
        return Text(
            f"Move {get_notes_path(self.project)} to {self.backup_path}.",
            f"把 {get_notes_path(self.project)} 移到 {self.backup_path}。",
        )

    def apply(self, context: Context) -> None:
        create_private_directory(os.path.dirname(self.backup_path))
        os.rename(get_notes_path(self.project), self.backup_path)

    def prepare_revert(self, context: Context) -> None:
        if os.path.exists(path := get_notes_path(self.project)):
            raise ConflictError(f"{path} was written after the reset; undo that change first, or move the file aside")
        if not os.path.exists(self.backup_path):
            raise ConflictError(f"the backup {self.backup_path} is gone; restore it and run the command again")

    def describe_revert(self) -> str | Text:
        return Text(
            f"Restore {get_notes_path(self.project)} from {self.backup_path}.",
            f"从 {self.backup_path} 恢复 {get_notes_path(self.project)}。",
        )

    def revert(self, context: Context) -> None:
        path = Path(get_notes_path(self.project))
        if os.path.exists(self.backup_path) and not path.exists():
            os.rename(self.backup_path, path)


def build_notes_steps(files: NoteFiles) -> list[Step]:
    changes = {project: file.list_changes() for project, file in files.items()}
    return [NotesStep(project=project, changes=items) for project, items in changes.items() if items]


def build_marks_step(project: str, stored: Mapping[str, str], marks: Mapping[str, str | None]) -> MarksStep:
    changed = {key: value for key, value in marks.items() if stored.get(key) != value}
    return MarksStep(project=project, marks=changed, previous_marks={key: stored.get(key) for key in changed})
