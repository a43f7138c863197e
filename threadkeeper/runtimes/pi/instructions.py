"""The instruction files that pi loads."""

import os

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionSet, Scope
from threadkeeper.runtimes.pi.locations import get_agent_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.hidden_files import report_hidden_file
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader, list_existing_files, resolve_targets
from threadkeeper.runtimes.shared.origins import USER_ORIGIN, Origin, get_directory_origin, list_ancestors

OVERRIDE_NAME = "AGENTS.override.md"
CONTEXT_NAMES = (OVERRIDE_NAME, "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
PROMPT_NAMES = ("SYSTEM.md", "APPEND_SYSTEM.md")


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = InstructionLoader("pi", "pi", context)
    for name in PROMPT_NAMES:
        project_path = os.path.join(context.launch_directory, ".pi", name)
        if not loader.add_file(project_path, get_directory_origin(context, context.launch_directory)):
            loader.add_file(os.path.join(get_agent_directory(), name), USER_ORIGIN)
    _add_directory(loader, get_agent_directory(), USER_ORIGIN)
    for directory in list_ancestors(context.launch_directory):
        _add_directory(loader, directory, get_directory_origin(context, directory))
    return loader.build_result()


def list_persistence_targets(context: LoadContext, scope: Scope) -> list[str]:
    """Only one file of a directory loads, so pi has no private project file."""
    if scope == "project":
        return []
    directory = get_agent_directory() if scope == "user" else context.workspace
    paths = list_existing_files(context, directory, CONTEXT_NAMES)[:1] or [os.path.join(directory, "AGENTS.md")]
    return paths if scope == "user" else resolve_targets(context, paths)


def _add_directory(loader: InstructionLoader, directory: str, origin: Origin) -> None:
    paths = list_existing_files(loader.context, directory, CONTEXT_NAMES)
    if not paths:
        return
    loader.add_file(paths[0], origin.make_private() if paths[0].endswith(OVERRIDE_NAME) else origin)
    # On a case-insensitive file system, the names that differ in case are one file.
    for path in [path for path in paths[1:] if path.endswith(".md")][:1]:
        advice = Text(
            f"Move the rules that pi needs to {os.path.basename(paths[0])}.",
            f"把 pi 需要的规则移到 {os.path.basename(paths[0])}。",
        )
        report_hidden_file(loader, path, origin, paths[0], advice)
