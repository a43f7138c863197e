"""The instruction files that OpenCode loads."""

import glob
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from threadkeeper.core.directories import get_home_directory
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionSet, Scope
from threadkeeper.runtimes.opencode.locations import get_config_directory
from threadkeeper.runtimes.opencode.settings_layers import list_settings_sources
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.hidden_files import report_hidden_file
from threadkeeper.runtimes.shared.instructions.imports import PROSE_SUFFIXES
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader, list_existing_files, resolve_targets
from threadkeeper.runtimes.shared.origins import (
    USER_ORIGIN,
    get_directory_origin,
    list_ancestors,
    list_nested_directories,
)
from threadkeeper.runtimes.shared.settings.files import list_strings, parse_json5, read_settings_values

FILE_NAMES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
MAX_GLOB_MATCHES = 200


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = InstructionLoader("opencode", "OpenCode", context)
    loader.add_file(_find_global_path(context), USER_ORIGIN)
    directories = list_ancestors(context.launch_directory, context.workspace)[::-1]
    name = _select_file_name(context, directories)
    for directory in directories:
        loader.add_file(os.path.join(directory, name), get_directory_origin(context, directory))
    _add_configured_files(loader)
    for directory in list_nested_directories(context, *FILE_NAMES):
        for path in list_existing_files(context, directory, FILE_NAMES)[:1]:
            loader.add_file(path, get_directory_origin(context, directory))
    if name == "AGENTS.md" and (paths := list_existing_files(context, context.workspace, FILE_NAMES[:2]))[1:]:
        advice = Text(
            "Move the rules for all agents to AGENTS.md, or list CLAUDE.md under `instructions` in opencode.json.",
            "把通用的规则移到 AGENTS.md，或者把 CLAUDE.md 列入 opencode.json 的 `instructions`。",
        )
        report_hidden_file(loader, paths[1], get_directory_origin(context, context.workspace), paths[0], advice)
    return loader.build_result()


def list_persistence_targets(context: LoadContext, scope: Scope) -> list[str]:
    """Creating `AGENTS.md` would disable `CLAUDE.md`, so the file in use is the only target."""
    if scope == "team":
        name = _select_file_name(context, [context.workspace])
        return resolve_targets(context, [os.path.join(context.workspace, name)])
    return [_find_global_path(context)] if scope == "user" else []


def _find_global_path(context: LoadContext) -> str:
    paths = (
        os.path.join(get_config_directory(), "AGENTS.md"),
        os.path.join(get_home_directory(), ".claude", "CLAUDE.md"),
    )
    return next(filter(context.files.is_file, paths), paths[0])


def _select_file_name(context: LoadContext, directories: list[str]) -> str:
    """The first name that exists in any of `directories` applies to all of them."""
    found = {path for directory in directories for path in list_existing_files(context, directory, FILE_NAMES)}
    return min(map(os.path.basename, found), key=FILE_NAMES.index, default=FILE_NAMES[0])


def _add_configured_files(loader: InstructionLoader) -> None:
    context = loader.context
    workspace_origin = get_directory_origin(context, context.workspace)
    for source in list_settings_sources(context):
        for entry in list_strings(read_settings_values(context.files, source, parse_json5).get("instructions")):
            if "://" in entry:
                continue
            pattern = os.path.expanduser(entry)
            origin = source.origin if os.path.isabs(pattern) else workspace_origin
            for path in () if origin.is_remote(pattern) else _expand_pattern(context, pattern):
                if path.endswith(PROSE_SUFFIXES):
                    loader.add_file(path, origin)


def _expand_pattern(context: LoadContext, pattern: str) -> list[str]:
    """`**` searches the indexed directories only, so that it never walks dependencies."""
    path = os.path.join(context.workspace, pattern)
    if "*" not in pattern:
        return [path]
    if "**" not in pattern:
        matches = _match_parts(context, context.workspace, PurePath(pattern).parts)
        return sorted(itertools.islice(matches, MAX_GLOB_MATCHES))
    base = os.path.normpath(os.path.join(context.workspace, pattern.partition("*")[0]))
    is_hidden = pattern.removeprefix("./").startswith(".")
    if is_hidden and get_directory_origin(context, context.workspace).allows_path(base):
        candidates = context.files.list_files(base, (context.workspace, context.project))
    else:
        candidates = glob.glob(os.path.join(glob.escape(context.workspace), "*.md")) + [
            os.path.join(directory, name) for name, items in context.directories_by_name.items() for directory in items
        ]
    full_pattern = os.path.join(glob.escape(context.workspace), pattern)
    return sorted(item for item in candidates if PurePath(item).full_match(full_pattern))[:MAX_GLOB_MATCHES]


def _match_parts(context: LoadContext, path: str, parts: Sequence[str]) -> Iterator[str]:
    """Expand one component at a time, so that no remote link is followed."""
    if not parts:
        yield path
    elif not context.has_remote_link(path):
        for name in glob.iglob(parts[0], root_dir=path, include_hidden=True):
            yield from _match_parts(context, os.path.join(path, name), parts[1:])
