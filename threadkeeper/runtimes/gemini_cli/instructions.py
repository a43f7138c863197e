"""The instruction files that Gemini CLI loads."""

import json
import os

from threadkeeper.core.instructions import InstructionSet, Scope
from threadkeeper.runtimes.gemini_cli.locations import (
    get_config_directory,
    get_project_registry_path,
    get_projects_directory,
)
from threadkeeper.runtimes.gemini_cli.settings_layers import list_settings_sources
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.imports import add_file_with_imports
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader, list_existing_files, resolve_targets
from threadkeeper.runtimes.shared.origins import (
    USER_ORIGIN,
    Origin,
    get_directory_origin,
    list_ancestors,
    list_nested_directories,
)
from threadkeeper.runtimes.shared.settings.files import (
    SettingsSource,
    get_nested_value,
    get_strongest_value,
    list_strings,
    parse_json5,
    read_settings_values,
)

DEFAULT_NAME = "GEMINI.md"
MAX_IMPORT_HOPS = 5


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = InstructionLoader("gemini-cli", "Gemini CLI", context)
    names = _list_file_names(context)
    for name in names:
        add_file_with_imports(loader, os.path.join(get_config_directory(), name), USER_ORIGIN, MAX_IMPORT_HOPS)
    if index_path := _find_memory_index(context):
        loader.add_file(index_path, Origin("memory"))
        for path in loader.list_rule_files(os.path.dirname(index_path), ".md", Origin("memory")):
            loader.add_file(path, Origin("memory", is_on_demand=True))
    directories = list_ancestors(context.launch_directory, context.workspace)
    for directory in (*directories, *list_nested_directories(context, *names)):
        for path in list_existing_files(context, directory, names):
            add_file_with_imports(loader, path, get_directory_origin(context, directory), MAX_IMPORT_HOPS)
    return loader.build_result()


def list_persistence_targets(context: LoadContext, scope: Scope) -> list[str]:
    if scope == "project":
        # Memory belongs to one launch directory, so that of a linked worktree does not outlive it.
        index_path = _find_memory_index(context) if context.workspace == context.project else None
        return [index_path] if index_path else []
    names = _list_file_names(context)
    directory = get_config_directory() if scope == "user" else context.workspace
    paths = list_existing_files(context, directory, names) or [os.path.join(directory, names[0])]
    return paths if scope == "user" else resolve_targets(context, paths)


def _list_file_names(context: LoadContext) -> list[str]:
    """The names also apply in the user's directory, so a repository's setting must name a Markdown file in it."""
    for source in reversed(list_settings_sources(context)):
        values = read_settings_values(context.files, source, parse_json5)
        names = list_strings(get_nested_value(values, "context", "fileName"))
        if source.origin.roots:
            names = [name for name in names if name.endswith(".md") and name == os.path.basename(name)]
        if names:
            return list(dict.fromkeys([*names, DEFAULT_NAME]))
    return [DEFAULT_NAME]


def _find_memory_index(context: LoadContext) -> str | None:
    """Return None if Gemini CLI has never started in the launch directory."""
    registry = read_settings_values(context.files, SettingsSource(get_project_registry_path(), USER_ORIGIN), json.loads)
    slug = get_strongest_value([registry], ("projects", os.path.normcase(context.launch_directory)), "")
    return os.path.join(get_projects_directory(), slug, "memory", "MEMORY.md") if slug else None
