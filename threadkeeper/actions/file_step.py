"""The step that creates, edits or deletes one text file."""

import contextlib
import os
from pathlib import Path

from threadkeeper.actions.steps import Step
from threadkeeper.core.atomic_files import (
    SHARED_FILE_MODE,
    remove_temporary_file,
    require_replaceable_file,
    write_file_atomically,
)
from threadkeeper.core.directories import PRIVATE_FILE_MODE
from threadkeeper.core.errors import ConflictError
from threadkeeper.core.formatting import Text
from threadkeeper.core.patches import apply_inverse_patch, format_unified_diff
from threadkeeper.core.text_files import FileEdit, read_file_bytes
from threadkeeper.pipeline.context import Context

MAX_EDITED_FILE_BYTES = 64 * 1024 * 1024


class FileStep(Step, kw_only=True):
    edit: FileEdit
    is_private: bool = False
    """A new file gets mode 0600."""
    resolved_path: str = ""
    """The target of `edit.path` when the change applied, so that a later symlink does not redirect `undo`."""
    created_directories: tuple[str, ...] = ()
    obsolete_directories: tuple[str, ...] = ()
    """Removed after the edit if they are empty, in this order."""
    inverse_edit: FileEdit | None = None

    def describe(self) -> str:
        return format_unified_diff(self.edit)

    def prepare_apply(self, context: Context) -> None:
        self.resolved_path = os.path.realpath(self.edit.path)
        self._require_content(self.edit.before)
        require_replaceable_file(self.edit.path)
        self.created_directories = tuple(str(path) for path in Path(self.resolved_path).parents if not path.exists())

    def apply(self, context: Context) -> None:
        self._require_content(self.edit.before)
        self._write_content(self.edit.after)
        _remove_empty_directories(self.obsolete_directories)

    def prepare_revert(self, context: Context) -> None:
        if os.path.realpath(self.resolved_path) != self.resolved_path:
            raise ConflictError(f"{self.resolved_path} has become a symlink since this change; revert it by hand")
        require_replaceable_file(self.resolved_path)
        current = self._read_content()
        self.inverse_edit = FileEdit(self.edit.path, current, apply_inverse_patch(self.edit, current))

    def describe_revert(self) -> str:
        return format_unified_diff(self.inverse_edit) if self.inverse_edit else ""

    def revert(self, context: Context) -> None:
        inverse_edit = self.inverse_edit or FileEdit(self.edit.path, self.edit.after, self.edit.before)
        current = self._read_content()
        if current == inverse_edit.before:
            self._write_content(inverse_edit.after)
        elif self.inverse_edit and current != inverse_edit.after:
            raise ConflictError(f"{self.edit.path} changed during the undo; run `threadkeeper undo` again")
        remove_temporary_file(self.resolved_path)
        _remove_empty_directories(self.created_directories)

    def _read_content(self) -> bytes | None:
        return read_file_bytes(self.resolved_path, MAX_EDITED_FILE_BYTES)

    def _require_content(self, expected: bytes | None) -> None:
        if self._read_content() != expected:
            raise ConflictError(
                Text(
                    f"{self.edit.path} changed after the preview and was left as it is; run the command again",
                    f"{self.edit.path} 在预览之后有变动，因此没有修改；请重试",
                )
            )

    def _write_content(self, content: bytes | None) -> None:
        if content is None:
            Path(self.resolved_path).unlink(missing_ok=True)
        else:
            write_file_atomically(
                self.resolved_path, content, PRIVATE_FILE_MODE if self.is_private else SHARED_FILE_MODE
            )


def _remove_empty_directories(directories: tuple[str, ...]) -> None:
    for directory in directories:
        with contextlib.suppress(OSError):  # It has other content.
            os.rmdir(directory)
