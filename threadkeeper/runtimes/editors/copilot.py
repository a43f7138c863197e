"""The instruction files that GitHub Copilot loads."""

import os

from threadkeeper.core.directories import get_home_directory
from threadkeeper.core.instructions import InstructionSet
from threadkeeper.runtimes.editors.rule_files import add_agents_files, add_rule_directory
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.front_matter import parse_globs
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader
from threadkeeper.runtimes.shared.origins import USER_ORIGIN, Origin, get_directory_origin


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = InstructionLoader("copilot", "Copilot", context)
    for directory, origin in (
        (os.path.join(get_home_directory(), ".copilot"), USER_ORIGIN),
        (os.path.join(context.workspace, ".github"), get_directory_origin(context, context.workspace)),
    ):
        loader.add_file(os.path.join(directory, "copilot-instructions.md"), origin)
        add_rule_directory(loader, os.path.join(directory, "instructions"), ".instructions.md", origin, _apply_scope)
    add_agents_files(loader)
    return loader.build_result()


def _apply_scope(fields: dict[str, str], origin: Origin) -> Origin:
    globs = fields.get("applyTo")
    return origin.narrow_scopes(parse_globs(globs)) if globs else origin._replace(is_on_demand=True)
