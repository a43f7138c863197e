"""What the editors' loaders share."""

import os
from collections.abc import Callable, Iterator

from threadkeeper.core.instructions import InstructionFile
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.front_matter import parse_front_matter
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader
from threadkeeper.runtimes.shared.origins import Origin, get_directory_origin, list_nested_directories

type ScopeRule = Callable[[dict[str, str], Origin], Origin]
"""Restricts an origin according to a file's front matter."""


def list_rule_roots(context: LoadContext, *names: str) -> Iterator[tuple[str, Origin]]:
    """Yield the workspace, and each subdirectory that holds an entry in `names`."""
    for directory in (context.workspace, *list_nested_directories(context, *names)):
        yield directory, get_directory_origin(context, directory)


def add_rule_directory(
    loader: InstructionLoader, directory: str, suffixes: str | tuple[str, ...], origin: Origin, apply_scope: ScopeRule
) -> list[InstructionFile]:
    files = []
    for path in loader.list_rule_files(directory, suffixes, origin):
        fields = parse_front_matter(loader.read_text(path, origin) or "")
        if file := loader.add_file(path, apply_scope(fields, origin)):
            files.append(file)
    return files


def add_agents_files(loader: InstructionLoader) -> None:
    for directory, origin in list_rule_roots(loader.context, "AGENTS.md"):
        loader.add_file(os.path.join(directory, "AGENTS.md"), origin)
