"""The rule files that Cline loads."""

import os

from threadkeeper.core.directories import get_home_directory
from threadkeeper.core.instructions import InstructionSet
from threadkeeper.runtimes.editors.rule_files import add_rule_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.front_matter import parse_globs
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader
from threadkeeper.runtimes.shared.origins import USER_ORIGIN, Origin, get_directory_origin

SUFFIXES = (".md", ".txt")


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = InstructionLoader("cline", "Cline", context)
    home, origin = get_home_directory(), get_directory_origin(context, context.workspace)
    add_rule_directory(loader, os.path.join(home, "Documents", "Cline", "Rules"), SUFFIXES, USER_ORIGIN, _apply_scope)
    loader.add_file(os.path.join(home, ".agents", "AGENTS.md"), USER_ORIGIN)
    for name in (".clinerules", os.path.join(".cline", "rules")):
        add_rule_directory(loader, os.path.join(context.workspace, name), SUFFIXES, origin, _apply_scope)
    for name in (".clinerules", "AGENTS.md", ".cursorrules", ".windsurfrules"):
        loader.add_file(os.path.join(context.workspace, name), origin)
    return loader.build_result()


def _apply_scope(fields: dict[str, str], origin: Origin) -> Origin:
    return origin.narrow_scopes(parse_globs(fields.get("paths", "")))
