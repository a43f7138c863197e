"""Claude Code's auto memory: an index that always loads, and topic files that the agent reads on demand."""

import os

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionFile
from threadkeeper.core.network_paths import is_remote_path
from threadkeeper.core.workspace import find_git_root, find_project_root
from threadkeeper.runtimes.claude_code.locations import get_project_directory
from threadkeeper.runtimes.claude_code.settings_layers import list_settings_sources, parse_settings
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader, list_existing_files
from threadkeeper.runtimes.shared.instructions.markdown_references import find_markdown_links
from threadkeeper.runtimes.shared.origins import Origin
from threadkeeper.runtimes.shared.settings.files import get_strongest_value, read_layers

INDEX_NAME = "MEMORY.md"
MAX_INDEX_LINES = 200
MAX_INDEX_CHARACTERS = 25_000


def find_memory_directory(context: LoadContext) -> str | None:
    """Return None if auto memory is off, or if a file in the workspace moves it to where it must not be read."""
    sources = list_settings_sources(context)
    layers = read_layers(context.files, sources, parse_settings)
    is_disabled = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower() in ("1", "true")
    if is_disabled or not get_strongest_value(layers, ("autoMemoryEnabled",), True):
        return None
    for source, values in reversed(list(zip(sources, layers, strict=True))):
        configured = get_strongest_value([values], ("autoMemoryDirectory",), "")
        if configured.isprintable() and os.path.isabs(directory := os.path.expanduser(configured)):
            return os.path.normpath(directory) if source.origin.allows_path(directory) else None
    # A subdirectory can be a workspace of its own, and still shares its repository's memory.
    repository = find_project_root(find_git_root(context.workspace) or context.workspace)
    return os.path.join(get_project_directory(repository), "memory")


def add_memory_files(loader: InstructionLoader) -> None:
    directory = find_memory_directory(loader.context)
    if directory is None:
        return
    workspace_origin = Origin("memory", roots=(loader.context.workspace, loader.context.project))
    origin = workspace_origin if workspace_origin.allows_path(directory) else Origin("memory")
    if index := loader.add_file(os.path.join(directory, INDEX_NAME), origin):
        _apply_limits(loader, index)
        for line, target in find_markdown_links(index.text):
            is_topic = not target.startswith(("/", "~", ".."))
            bases = (directory, loader.context.workspace)
            is_local = target.isprintable() and not is_remote_path(target, ())
            if is_topic and is_local and not any(list_existing_files(loader.context, base, [target]) for base in bases):
                loader.problems.add_broken_link(index, line, target)
    for path in loader.list_rule_files(directory, ".md", origin):
        loader.add_file(path, origin._replace(is_on_demand=True))


def _apply_limits(loader: InstructionLoader, index: InstructionFile) -> None:
    start = len(index.text) - len(index.text.lstrip())
    length = len("\n".join(index.text[start:].split("\n")[:MAX_INDEX_LINES]))
    if length > MAX_INDEX_CHARACTERS:
        length = MAX_INDEX_CHARACTERS
        limit = Text(f"it reads only the first {length:,} characters", f"只读取前 {length:,} 个字符")
    else:
        limit = Text(f"it reads only the first {MAX_INDEX_LINES} lines", f"只读取前 {MAX_INDEX_LINES} 行")
    loader.cut_text(index, start + length, len(index.text), limit)
