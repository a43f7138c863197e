"""Edits to instruction files, checked by simulating what each runtime would load afterwards."""

import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from threadkeeper.core.atomic_files import require_replaceable_file
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.instructions import Statement, covers_statement
from threadkeeper.core.paths import is_within
from threadkeeper.core.text_files import FileEdit, FileView, build_text_edit, decode_text, read_file_bytes
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_load_context, build_snapshot
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_instructions_module


class LoadedLine(NamedTuple):
    runtime: str
    launch_directory: str
    path: str
    text: str
    is_scoped: bool
    is_owner_only: bool


class RuleEditor:
    """Plans edits in one workspace. An edit set is a dictionary by resolved path, and is never mutated."""

    def __init__(self, context: Context, workspace: str, extra_runtimes: Iterable[str] = ()) -> None:
        self._context = context
        self.snapshot = build_snapshot(context, workspace, load_threads(context, [workspace]))
        runtimes = {*self.snapshot.runtimes, *extra_runtimes}.intersection(RUNTIME_NAMES)
        self._launches = {(runtime, workspace) for runtime in runtimes} | {
            (thread.runtime, thread.launch_directory)
            for thread in self.snapshot.threads
            if thread.is_active(context.now) and thread.is_trusted and thread.workspace == workspace
        }
        self._original_lines = self._collect_loaded_lines({})

    def edit_file(self, edits: dict[str, FileEdit], path: str, transform: Callable[[str], str]) -> dict[str, FileEdit]:
        """Return `edits` with `transform` applied to the text of `path`, which is empty for a new file."""
        resolved = os.path.realpath(path)
        self._require_safe_target(path, resolved)
        require_replaceable_file(path)
        previous = edits.get(resolved)
        before = previous.before if previous else read_file_bytes(path)
        text = decode_text(path, (previous.after if previous else before) or b"")
        return edits | {resolved: build_text_edit(path, before, transform(text))}

    def require_statement(self, statement: Statement) -> None:
        """Raise ConflictError unless `statement` is still at its offsets."""
        key = (statement.path, statement.start, statement.end, statement.text)
        if not any(key == (other.path, other.start, other.end, other.text) for other in self.snapshot.statements):
            raise ConflictError(f"{statement.path} changed after it was checked; run `threadkeeper check` again")

    def find_uncovered_workspace(
        self, removed: Statement, is_survivor: Callable[[Statement], bool], edits: dict[str, FileEdit]
    ) -> str | None:
        """Return a worktree where, after `edits`, `removed` applies to a path, runtime or chat without a survivor.

        Worktrees share memory and private files, and each has its own copy of the tracked files.
        """
        threads = self.snapshot.threads
        active = [thread.workspace for thread in threads if thread.is_active(self._context.now)]
        others = [path for path in (self.snapshot.project, *active) if os.path.exists(os.path.join(path, ".git"))]
        for workspace in dict.fromkeys((self.snapshot.workspace, *others)):
            snapshot = build_snapshot(self._context, workspace, threads, FileView(edits.values()))
            files = {file.path: file for file in snapshot.files}
            if (file := files.get(removed.path)) is None:
                continue
            survivors = [
                statement
                for statement in filter(is_survivor, snapshot.statements)
                if files[statement.path].is_on_demand <= file.is_on_demand
                and files[statement.path].is_owner_only <= file.is_owner_only
            ]
            for runtime in file.runtimes:
                loaded = replace(removed, layer=file.layer, path_scopes=file.path_scopes, runtimes=(runtime,))
                if not any(covers_statement(survivor, loaded) for survivor in survivors):
                    return workspace
        return None

    def simulate_edits(self, edits: dict[str, FileEdit], *, is_group: bool = False) -> dict[str, set[str]]:
        """Return, for each edited path, the runtimes that would always load the lines added to it.

        With `is_group`, the lines must also load in a group chat.
        Raise ThreadkeeperError if a line that `edits` leave in place would stop loading.
        """
        lines = self._collect_loaded_lines(edits)
        texts_after = {path: _collect_line_texts(edit.after) for path, edit in edits.items()}
        for line in sorted(self._original_lines - lines):
            if line.path not in edits or line.text in texts_after[line.path]:
                targets = ", ".join(edit.path for edit in edits.values())
                raise ThreadkeeperError(f"after a write to {targets}, {line.runtime} would not load all of {line.path}")
        unconditional = {
            (line.runtime, line.path, line.text)
            for line in lines
            if line.launch_directory == self.snapshot.workspace
            and not (line.is_scoped or (is_group and line.is_owner_only))
        }
        runtimes_by_path = {}
        for path, edit in edits.items():
            added_texts = texts_after[path] - _collect_line_texts(edit.before)
            runtimes_by_path[path] = {
                runtime
                for runtime, _ in self._launches
                if added_texts and all((runtime, path, text) in unconditional for text in added_texts)
            }
        return runtimes_by_path

    def _collect_loaded_lines(self, edits: dict[str, FileEdit]) -> set[LoadedLine]:
        view = FileView(edits.values())
        lines = set()
        for runtime, directory in self._launches:
            load_context = build_load_context(self.snapshot.workspace, view, directory)
            for file in load_instructions_module(runtime).load_instructions(load_context).files:
                path, is_scoped = os.path.realpath(file.path), bool(file.path_scopes) or file.is_on_demand
                for number, text in enumerate(io.StringIO(file.text, newline=None), 1):
                    if text.strip() and not any(first <= number <= last for first, last in file.unloaded_ranges):
                        lines.add(LoadedLine(runtime, directory, path, text.strip(), is_scoped, file.is_owner_only))
        return lines

    def _require_safe_target(self, path: str, resolved: str) -> None:
        """A cloned repository's symlinks must not redirect a write."""
        roots = (self.snapshot.workspace, self.snapshot.project)
        containing_root = next((root for root in roots if is_within(resolved, root)), None)
        if containing_root is None:
            if any(is_within(path, root) for root in roots):
                raise ThreadkeeperError(f"{path} is a symlink to a file outside the workspace; edit {resolved} by hand")
        elif ".git" in map(str.lower, Path(resolved).relative_to(containing_root).parts):
            raise ThreadkeeperError(f"{path} resolves into the git directory, which holds no instruction files")


def _collect_line_texts(content: bytes | None) -> set[str]:
    return {line.strip() for line in io.StringIO((content or b"").decode("utf-8-sig"), newline=None)} - {""}
