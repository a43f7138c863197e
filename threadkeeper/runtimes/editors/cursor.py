"""The rule files that Cursor loads."""

import os

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionSet
from threadkeeper.runtimes.editors.rule_files import add_agents_files, add_rule_directory, list_rule_roots
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.instructions.front_matter import parse_globs
from threadkeeper.runtimes.shared.instructions.loader import InstructionLoader
from threadkeeper.runtimes.shared.origins import Origin


def load_instructions(context: LoadContext) -> InstructionSet:
    loader = InstructionLoader("cursor", "Cursor", context)
    for directory, origin in list_rule_roots(context, ".cursor"):
        rules_directory = os.path.join(directory, ".cursor", "rules")
        add_rule_directory(loader, rules_directory, ".mdc", origin, _apply_scope)
        _report_plain_markdown(loader, rules_directory, origin)
        if directory == context.workspace:
            loader.add_file(os.path.join(directory, ".cursorrules"), origin)
    add_agents_files(loader)
    return loader.build_result()


def _apply_scope(fields: dict[str, str], origin: Origin) -> Origin:
    if fields.get("alwaysApply", "").lower() == "true":
        return origin
    globs = fields.get("globs", "")
    has_globs = globs not in ("", "[]", "null")
    return origin.narrow_scopes(parse_globs(globs)) if has_globs else origin._replace(is_on_demand=True)


def _report_plain_markdown(loader: InstructionLoader, directory: str, origin: Origin) -> None:
    """One problem stands for the directory. Such files are often documents that a rule links to, so it is uncertain."""
    for path in loader.list_rule_files(directory, ".md", origin):
        name = os.path.basename(path)
        if name.lower() != "readme.md" and not any(name in file.text for file in loader.files.values()):
            reason = Text("it reads only .mdc files in that directory", "它只读取该目录中的 .mdc 文件")
            advice = Text(
                "Rename each rule to .mdc, and give it `alwaysApply` or `globs` in its front matter.",
                "把每个规则文件的扩展名改为 .mdc，并在文件头里设置 `alwaysApply` 或 `globs`。",
            )
            loader.problems.add_disabled(path, loader.read_text(path, origin) or "", reason, advice, False)
            return
