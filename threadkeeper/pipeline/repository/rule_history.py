"""Asks git which of two statements was written first."""

import functools
import os
from collections.abc import Sequence

from threadkeeper.core.git import run_git
from threadkeeper.core.instructions import InstructionFile, Statement
from threadkeeper.core.markdown.blocks import LINE_ENDING_PATTERN
from threadkeeper.core.paths import is_within
from threadkeeper.pipeline.repository.blame import LineCommit, read_line_commits

_DIFF_OPTIONS = ("--numstat", "--format=", "-w", "--ignore-blank-lines", "--no-ext-diff", "--no-textconv")


class RuleHistory:
    """Reads commits only: a query on the working tree could run the repository's filter programs."""

    def __init__(self, workspace: str, files: Sequence[InstructionFile]) -> None:
        self._workspace = workspace
        self._texts = {file.path: file.text for file in files if is_within(os.path.realpath(file.path), workspace)}
        self._get_commits = functools.cache(self._read_commits)

    def was_added_after(self, new: Statement, old: Statement) -> bool:
        """Return whether `new` was added while `old` already existed.

        A change that also deleted a line may have reworded or moved an earlier rule, and so proves nothing.
        """
        old_commit = self._find_commit(old)
        if old_commit is None or not self._get_commits(new.path):
            return False
        new_commit = self._find_commit(new)
        if new_commit is None:
            return all(self._get_commits(path).keys() <= set(self._list_lines(path)) for path in self._texts)
        if (
            new_commit == old_commit
            or self._run_git("merge-base", "--is-ancestor", old_commit.id, new_commit.id) is None
        ):
            return False
        statistics = self._run_git(
            "show", *_DIFF_OPTIONS, new_commit.id, "--", "*.md", *map(os.path.realpath, self._texts)
        )
        return bool(statistics) and all(line.split("\t")[1] == "0" for line in str(statistics).splitlines() if line)

    def get_commit_time(self, statement: Statement) -> float | None:
        """Return when the first line of `statement` was written, or None if it is not committed."""
        commit = self._find_commit(statement)
        return commit.authored_at if commit else None

    def _find_commit(self, statement: Statement) -> LineCommit | None:
        commits = self._get_commits(statement.path)
        return commits.get(self._list_lines(statement.path)[statement.line - 1]) if commits else None

    def _list_lines(self, path: str) -> list[str]:
        return [line.strip() for line in LINE_ENDING_PATTERN.split(self._texts[path])]

    def _read_commits(self, path: str) -> dict[str, LineCommit]:
        return read_line_commits(self._workspace, os.path.realpath(path)) if path in self._texts else {}

    def _run_git(self, *arguments: str) -> str | None:
        return run_git(self._workspace, *arguments)
