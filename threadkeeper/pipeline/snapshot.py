"""The values that the detectors examine for one workspace."""

import functools

from threadkeeper.core.config import WorkspaceConfig
from threadkeeper.core.instructions import InstructionFile, LoadProblem, Statement
from threadkeeper.core.threads import Thread
from threadkeeper.core.workspace import find_project_root
from threadkeeper.pipeline.cached_statements import load_statements
from threadkeeper.storage.result_cache import ResultCache, compute_fingerprint


class WorkspaceSnapshot:
    def __init__(
        self,
        workspace: str,
        config: WorkspaceConfig,
        threads: list[Thread],
        runtimes: tuple[str, ...],
        files: list[InstructionFile],
        problems: list[LoadProblem],
        cache: ResultCache | None = None,
    ) -> None:
        self.workspace = workspace
        self.project = find_project_root(workspace)
        self.config = config
        self.threads = threads
        """The threads of all worktrees of the project, newest first."""
        self.runtimes = runtimes
        """The runtimes in use here."""
        self.files = files
        """Each instruction file once, in load order."""
        self.problems = problems
        self._cache = cache

    @functools.cached_property
    def statements(self) -> list[Statement]:
        return [statement for file in self.files for statement in load_statements(file, self._cache)]

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of `files`, for results that are cached until an instruction file changes."""
        return compute_fingerprint(self.workspace, self.files)
