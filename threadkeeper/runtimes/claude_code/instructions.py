"""The instruction files that Claude Code loads."""

import os
from pathlib import PurePath

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionSet, Scope
from threadkeeper.core.paths import is_within, shorten_path
from threadkeeper.runtimes.claude_code.auto_memory import INDEX_NAME, add_memory_files, find_memory_directory
from threadkeeper.runtimes.claude_code.locations import get_config_directory, get_managed_directory
from threadkeeper.runtimes.claude_code.settings_layers import list_settings_sources, parse_settings
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.front_matter import parse_front_matter, parse_globs
from threadkeeper.runtimes.shared.instructions.hidden_files import report_hidden_file
from threadkeeper.runtimes.shared.instructions.imports import add_file_with_imports
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader, list_existing_files, resolve_targets
from threadkeeper.runtimes.shared.origins import (
    MANAGED_ORIGIN,
    USER_ORIGIN,
    Origin,
    get_directory_origin,
    list_ancestors,
    list_nested_directories,
)
from threadkeeper.runtimes.shared.settings.files import list_strings, read_layers

MAX_IMPORT_HOPS = 4
SHARED_NAMES = ("CLAUDE.md", os.path.join(".claude", "CLAUDE.md"))
LOCAL_NAME = "CLAUDE.local.md"
LOCAL_RULE_NAME = os.path.join(".claude", "rules", "personal.local.md")
FALLBACK_NAMES = ("AGENTS.md", os.path.join(".claude", "AGENTS.md"))


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = _Loader(context)
    loader.add_global_files()
    for directory in loader.directories:
        loader.add_directory(directory)
    add_memory_files(loader)
    nested_directories = list_nested_directories(context, "CLAUDE.md", LOCAL_NAME, ".claude", "AGENTS.md")
    for directory in nested_directories:
        loader.add_directory(directory)
    for directory in (*loader.directories, *nested_directories):
        loader.report_disabled_fallbacks(directory)
    return loader.build_result()


def list_persistence_targets(context: LoadContext, scope: Scope) -> list[str]:
    if scope == "user":
        return [os.path.join(get_config_directory(), *parts) for parts in (["CLAUDE.md"], ["rules", "personal.md"])]
    loaded = {file.path for file in load_instructions(context).files if not file.path_scopes}
    fallbacks = resolve_targets(context, list_existing_files(context, context.workspace, FALLBACK_NAMES))
    fallbacks = [path for path in fallbacks if path in loaded]
    existing = list_existing_files(context, context.workspace, SHARED_NAMES)
    if scope == "team":
        defaults = [os.path.join(context.workspace, name) for name in ("CLAUDE.md", "AGENTS.md")]
        return resolve_targets(context, [*fallbacks, *existing] or defaults)
    memory_directory = find_memory_directory(context)
    is_fallback_active = fallbacks and not _Loader(context).primary_paths
    names = [LOCAL_RULE_NAME] if is_fallback_active else [LOCAL_NAME, LOCAL_RULE_NAME]
    # A linked worktree loads the private files of the main worktree only if it is below it.
    paths = [os.path.join(context.project, name) for name in names if is_within(context.workspace, context.project)]
    return ([os.path.join(memory_directory, INDEX_NAME)] if memory_directory else []) + resolve_targets(context, paths)


class _Loader(InstructionLoader):
    def __init__(self, context: LoadContext) -> None:
        super().__init__("claude-code", "Claude Code", context)
        layers = read_layers(context.files, list_settings_sources(context), parse_settings)
        self.exclusions = [glob for layer in layers for glob in list_strings(layer.get("claudeMdExcludes"))]
        self.config_directory = os.path.realpath(get_config_directory())
        self.directories = list_ancestors(context.launch_directory)
        self.primary_paths = [path for directory in self.directories for path in self._list_primary_paths(directory)]
        """The files that turn off the `AGENTS.md` fallback."""

    def add_global_files(self) -> None:
        managed_directory, config_directory = get_managed_directory(), get_config_directory()
        self._add_tree(os.path.join(managed_directory, "CLAUDE.md"), MANAGED_ORIGIN)
        self._add_rules(os.path.join(managed_directory, ".claude", "rules"), MANAGED_ORIGIN)
        self._add_tree(os.path.join(config_directory, "CLAUDE.md"), USER_ORIGIN)
        self._add_rules(os.path.join(config_directory, "rules"), USER_ORIGIN)

    def add_directory(self, directory: str) -> None:
        origin = get_directory_origin(self.context, directory)
        if not self._is_in_main_worktree_only(directory):
            has_primary = self.primary_paths or self._list_primary_paths(directory)
            for name in SHARED_NAMES if has_primary else FALLBACK_NAMES:
                self._add_tree(os.path.join(directory, name), origin)
            self._add_rules(os.path.join(directory, ".claude", "rules"), origin)
        self._add_tree(os.path.join(directory, LOCAL_NAME), origin.make_private())

    def report_disabled_fallbacks(self, directory: str) -> None:
        """Report an `AGENTS.md` at the workspace's root, or one beside a file that disables it."""
        siblings = self._list_primary_paths(directory)
        hiding_paths = siblings or (self.primary_paths[-1:] if directory == self.context.workspace else [])
        if not hiding_paths or not is_within(directory, self.context.workspace):
            return
        hiding_path = hiding_paths[0]
        for path in list_existing_files(self.context, directory, FALLBACK_NAMES):
            importer = hiding_path if siblings else os.path.join(directory, "CLAUDE.md")
            target = PurePath(os.path.relpath(path, os.path.dirname(importer))).as_posix()
            advice = Text(
                f"Add the line `@{target}` to {shorten_path(importer, self.context.workspace)}.",
                f"在 {shorten_path(importer, self.context.workspace)} 里加一行 `@{target}`。",
            )
            if not self._is_excluded(path):
                report_hidden_file(self, path, get_directory_origin(self.context, directory), hiding_path, advice)

    def _list_primary_paths(self, directory: str) -> list[str]:
        names = (LOCAL_NAME,) if self._is_in_main_worktree_only(directory) else (*SHARED_NAMES, LOCAL_NAME)
        return [
            path
            for path in list_existing_files(self.context, directory, names)
            if os.path.realpath(os.path.dirname(path)) != self.config_directory and not self._is_excluded(path)
        ]

    def _is_in_main_worktree_only(self, directory: str) -> bool:
        """A worktree below the main worktree has its own copy of the tracked files."""
        return is_within(directory, self.context.project) and not is_within(directory, self.context.workspace)

    def _add_rules(self, directory: str, origin: Origin) -> None:
        for path in self.list_rule_files(directory, ".md", origin):
            fields = parse_front_matter(self.read_text(path, origin) or "")
            rule_origin = origin.make_private() if path.endswith(".local.md") else origin
            self._add_tree(path, rule_origin, parse_globs(fields.get("paths", "")))

    def _add_tree(self, path: str, origin: Origin, globs: tuple[str, ...] = ()) -> None:
        is_managed = origin.layer == "managed"
        add_file_with_imports(
            self, path, origin, MAX_IMPORT_HOPS, lambda item: not is_managed and self._is_excluded(item), globs
        )

    def _is_excluded(self, path: str) -> bool:
        return any(PurePath(path).full_match(glob) for glob in self.exclusions)
