"""The rule files that Windsurf loads."""

import os

from threadkeeper.core.directories import get_home_directory
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionFile, InstructionSet
from threadkeeper.runtimes.editors.rule_files import add_agents_files, add_rule_directory, list_rule_roots
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.front_matter import parse_globs
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader
from threadkeeper.runtimes.shared.origins import USER_ORIGIN, Origin

DIRECTORY_NAMES = (".windsurf", ".devin")
MAX_RULE_CHARACTERS = 12_000
MAX_GLOBAL_CHARACTERS = 6_000


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = InstructionLoader("windsurf", "Windsurf", context)
    global_path = os.path.join(get_home_directory(), ".codeium", "windsurf", "memories", "global_rules.md")
    if global_file := loader.add_file(global_path, USER_ORIGIN):
        _apply_limit(loader, global_file, MAX_GLOBAL_CHARACTERS)
    for directory, origin in list_rule_roots(context, *DIRECTORY_NAMES):
        for name in DIRECTORY_NAMES:
            for file in add_rule_directory(loader, os.path.join(directory, name, "rules"), ".md", origin, _apply_scope):
                _apply_limit(loader, file, MAX_RULE_CHARACTERS)
        if directory == context.workspace:
            loader.add_file(os.path.join(directory, ".windsurfrules"), origin)
    add_agents_files(loader)
    return loader.build_result()


def _apply_scope(fields: dict[str, str], origin: Origin) -> Origin:
    match fields.get("trigger"):
        case "glob":
            return origin.narrow_scopes(parse_globs(fields.get("globs", "")))
        case "manual" | "model_decision":
            return origin._replace(is_on_demand=True)
        case _:
            return origin


def _apply_limit(loader: InstructionLoader, file: InstructionFile, max_characters: int) -> None:
    limit = Text(f"it reads only the first {max_characters:,} characters", f"只读取前 {max_characters:,} 个字符")
    loader.cut_text(file, max_characters, len(file.text), limit)
