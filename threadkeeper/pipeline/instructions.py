"""Loads a workspace's instruction files as its runtimes do, and reports the configuration that has no effect."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from threadkeeper.core.findings import Finding
from threadkeeper.core.instructions import InstructionFile, InstructionSet, LoadProblem
from threadkeeper.core.paths import is_within
from threadkeeper.core.text_files import FileView
from threadkeeper.core.threads import Thread
from threadkeeper.core.workspace import find_project_root
from threadkeeper.detectors.unloaded_rule import detect_unloaded_rules
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.references import collect_reference_findings
from threadkeeper.pipeline.repository.directory_index import find_directories_by_name
from threadkeeper.pipeline.settings import check_settings
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.registry import EDITOR_NAMES, FILE_OWNER_ORDER, load_rule_source_module
from threadkeeper.storage.result_cache import ResultCache

MAX_LAUNCH_DIRECTORIES = 8


def build_load_context(
    workspace: str, files: FileView, launch_directory: str | None = None, cache: ResultCache | None = None
) -> LoadContext:
    """Return the context of a runtime that starts in `launch_directory`, by default the workspace's root."""
    directories_by_name = find_directories_by_name(workspace, cache or ResultCache())
    for directory, name in map(os.path.split, files.list_edited_paths()):
        if directory != workspace and is_within(directory, workspace):
            directories_by_name.setdefault(name, []).append(directory)
    return LoadContext(
        workspace, find_project_root(workspace), launch_directory or workspace, files, directories_by_name
    )


def build_snapshot(
    context: Context, workspace: str, threads: list[Thread], files: FileView | None = None
) -> WorkspaceSnapshot:
    """Return the instructions of `workspace`, as they are in `files` if that is given.

    The runtimes in use are those with `threads`. Any other runtime or editor is included if it loads a file that none
    before it does; without threads, these are the runtimes in use.
    """
    load_context = build_load_context(workspace, files or FileView(), cache=context.result_cache)
    used = [runtime for runtime in FILE_OWNER_ORDER if any(thread.runtime == runtime for thread in threads)]
    merged = _MergedInstructions()
    for runtime in used:
        for directory in _list_launch_directories(context, workspace, threads, runtime):
            merged.add_set(_load_set(runtime, load_context._replace(launch_directory=directory)))
    present = []
    for runtime in (name for name in (*FILE_OWNER_ORDER, *EDITOR_NAMES) if name not in used):
        loaded = _load_set(runtime, load_context)
        if used:
            loaded = _restrict_to_workspace(loaded, workspace)
        if merged.has_new_file(loaded):
            merged.add_set(loaded)
            present.append(runtime)
    runtimes = tuple(used or (runtime for runtime in present if runtime not in EDITOR_NAMES))
    config = context.get_workspace_config(workspace)
    cache = None if files and files.list_edited_paths() else context.result_cache  # A simulated text is not stored.
    return WorkspaceSnapshot(
        workspace, config, threads, runtimes, [*merged.files.values()], [*merged.problems.values()], cache
    )


def collect_configuration_findings(context: Context, snapshot: WorkspaceSnapshot) -> list[Finding]:
    """Return the `unloaded-rule`, `shadowed-setting` and `stale-reference` findings."""
    workspace = snapshot.workspace
    findings = detect_unloaded_rules(workspace, snapshot.problems)
    hook_references = []
    for runtime in FILE_OWNER_ORDER:
        is_in_use = not snapshot.threads or runtime in snapshot.runtimes
        for directory in _list_launch_directories(context, workspace, snapshot.threads, runtime):
            result = check_settings(
                context, runtime, LoadContext(workspace, snapshot.project, directory, FileView()), is_in_use
            )
            findings += result.findings
            hook_references += result.references
    findings += collect_reference_findings(context, snapshot, hook_references)
    # Several launch directories share most of their settings files.
    return list({finding.id: finding for finding in findings}.values())


class _MergedInstructions:
    def __init__(self) -> None:
        self.files: dict[str, InstructionFile] = {}
        self.problems: dict[tuple[str, str, str], LoadProblem] = {}

    def add_set(self, loaded: InstructionSet) -> None:
        for file in loaded.files:
            key = os.path.realpath(file.path)
            self.files[key] = self.files[key].merge_with(file) if key in self.files else file
        for problem in loaded.problems:
            identity = (os.path.realpath(problem.path), problem.cause, problem.target)
            if identity not in self.problems or problem.is_certain > self.problems[identity].is_certain:
                self.problems[identity] = problem

    def has_new_file(self, loaded: InstructionSet) -> bool:
        known = {*self.files, *(path for path, _, _ in self.problems)}
        return any(os.path.realpath(file.path) not in self.files for file in loaded.files) or any(
            os.path.realpath(problem.path) not in known for problem in loaded.problems
        )


def _load_set(runtime: str, load_context: LoadContext) -> InstructionSet:
    return load_rule_source_module(runtime).load_instructions(load_context)


def _list_launch_directories(
    context: Context, workspace: str, threads: Sequence[Thread], runtime: str
) -> Iterator[str]:
    yield workspace
    directories = dict.fromkeys(
        thread.launch_directory
        for thread in threads
        if thread.runtime == runtime and thread.workspace == workspace and thread.is_active(context.now)
    )
    resolved = [os.path.realpath(directory) for directory in directories if os.path.isdir(directory)]
    yield from [path for path in resolved if path != workspace and is_within(path, workspace)][:MAX_LAUNCH_DIRECTORIES]


def _restrict_to_workspace(loaded: InstructionSet, workspace: str) -> InstructionSet:
    """A runtime without threads here matters to teammates at most, so only the workspace's files count."""
    return InstructionSet(
        files=[file for file in loaded.files if file.layer in ("project", "local")],
        problems=[
            replace(problem, is_certain=False) if problem.cause in ("limit", "disabled") else problem
            for problem in loaded.problems
            if is_within(problem.path, workspace)
        ],
    )
