"""The workspace files that OpenClaw loads."""

import os
from typing import Any

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionFile, InstructionSet, Scope
from threadkeeper.runtimes.openclaw.settings_layers import read_agent_settings
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader, list_existing_files, resolve_targets
from threadkeeper.runtimes.shared.origins import Origin, get_directory_origin
from threadkeeper.runtimes.shared.settings.files import get_strongest_value

FILE_NAMES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")
RETIRED_NAMES = ("TOOLS.md", "HEARTBEAT.md")
DEFAULT_MAX_FILE_CHARACTERS = 20_000
DEFAULT_MAX_TOTAL_CHARACTERS = 60_000
MAX_USER_FILE_CHARACTERS = 4_000
TRUNCATION_NOTICE_CHARACTERS = 110
MAX_DAILY_NOTES = 30


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = InstructionLoader("openclaw", "OpenClaw", context)
    settings = _find_agent_settings(context)
    if settings is None:
        return loader.build_result()
    directory = context.launch_directory
    origin = get_directory_origin(context, context.workspace)
    memory_origin = origin._replace(layer="memory", is_owner_only=True)
    max_characters = get_strongest_value([settings], ("bootstrapMaxChars",), DEFAULT_MAX_FILE_CHARACTERS)
    remaining = get_strongest_value([settings], ("bootstrapTotalMaxChars",), DEFAULT_MAX_TOTAL_CHARACTERS)
    for name in FILE_NAMES:
        if file := loader.add_file(os.path.join(directory, name), memory_origin if name == "MEMORY.md" else origin):
            limit = min(max_characters, remaining, MAX_USER_FILE_CHARACTERS if name == "USER.md" else remaining)
            remaining -= _apply_limit(loader, file, name, max(limit, 0))
    _add_notes(loader, memory_origin._replace(is_on_demand=True))
    for path in (os.path.join(directory, name) for name in RETIRED_NAMES):
        reason = Text("current versions have retired that file", "当前版本已停用该文件")
        advice = Text("Move the rules that still apply to AGENTS.md.", "把仍然有效的规则移到 AGENTS.md。")
        loader.problems.add_disabled(path, loader.read_text(path, origin) or "", reason, advice, False)
    return loader.build_result()


def list_persistence_targets(context: LoadContext, scope: Scope) -> list[str]:
    """A workspace belongs to one agent, and no file applies to all agents. `MEMORY.md` alone stays out of groups."""
    names = {"project": ["MEMORY.md"], "user": ["USER.md"], "team": ["AGENTS.md"]}[scope]
    if _find_agent_settings(context) is None:
        return []
    return resolve_targets(context, (os.path.join(context.launch_directory, name) for name in names))


def _find_agent_settings(context: LoadContext) -> dict[str, Any] | None:
    """Return None unless the launch directory is an agent's workspace, by the config or by its characteristic files."""
    settings = read_agent_settings(context.files).get(context.launch_directory)
    if settings is not None:
        return settings
    names = set(map(os.path.basename, list_existing_files(context, context.launch_directory, FILE_NAMES)))
    return {} if "SOUL.md" in names and names & {"IDENTITY.md", "USER.md"} else None


def _apply_limit(loader: InstructionLoader, file: InstructionFile, name: str, max_characters: int) -> int:
    """Cut the middle of an oversized file, and return the number of characters that it uses."""
    length = len(file.text.rstrip())
    if length <= max_characters:
        return length
    limit = Text(
        f"it keeps only the start and the end of a file above {max_characters:,} characters",
        f"超过 {max_characters:,} 个字符的文件只保留开头和结尾",
    )
    if name == "AGENTS.md":
        head, tail = max_characters * 0.45, max_characters * 0.15
        limit = Text(f"{limit.en}, and a digest of some rules", f"{limit.zh}，以及部分规则的摘要")
    else:
        kept = max(max_characters - TRUNCATION_NOTICE_CHARACTERS, 0)
        head, tail = kept * 0.75, kept * 0.25
    loader.cut_text(file, int(head), length - int(tail), limit)
    return max_characters


def _add_notes(loader: InstructionLoader, origin: Origin) -> None:
    """Daily notes accumulate without limit, and their names sort by date."""
    paths = loader.list_rule_files(os.path.join(loader.context.launch_directory, "memory"), ".md", origin)
    old_notes = set([path for path in paths if os.path.basename(path)[:4].isdigit()][:-MAX_DAILY_NOTES])
    for path in paths:
        if path not in old_notes:
            loader.add_file(path, origin)
