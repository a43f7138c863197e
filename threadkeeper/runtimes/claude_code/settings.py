"""Claude Code's settings: values by layer, and permission rules of which the strictest wins."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from threadkeeper.core.formatting import Text
from threadkeeper.core.settings import PermissionRule, SettingsSet
from threadkeeper.runtimes.claude_code.settings_layers import find_invalid_value, list_settings_sources
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.settings.documents import SettingsDocument
from threadkeeper.runtimes.shared.settings.files import get_strongest_value
from threadkeeper.runtimes.shared.settings.reader import DECISIONS, SettingsReader
from threadkeeper.runtimes.shared.settings.wildcards import covers_pattern

PATH_TOOLS = ("Read", "Edit", "Write")


class _Pattern(NamedTuple):
    tool: str
    specifier: str
    """Empty if the rule matches every call of `tool`."""


def list_settings_paths(context: LoadContext) -> list[str]:
    return [source.path for source in list_settings_sources(context)]


def load_settings(context: LoadContext) -> SettingsSet:
    reader = SettingsReader("Claude Code", context)
    rules = []
    for source in list_settings_sources(context):
        document = reader.read_json(source)
        if document is None:
            continue
        if invalid := find_invalid_value(document.values):
            keys, expected = invalid
            name = ".".join(keys)
            reason = Text(f"{name} must be {expected}", f" {name} 的值无效")
            reader.add_ignored_file(
                source, document.get_line(keys), keys[-1], reason, Text(f"Correct {name}.", f"更正 {name}。")
            )
            continue
        reader.add_values(document)
        reader.add_hook_commands(document, ("CLAUDE_PROJECT_DIR",))
        rules += _list_rules(document)
        for key in filter(document.values.__contains__, (*DECISIONS, "defaultMode")):
            reason = Text("it is outside `permissions`", "它不在 `permissions` 中")
            reader.add_ignored_key(
                document,
                (key,),
                reason,
                Text("Move it into the `permissions` object.", "把它移到 `permissions` 对象里。"),
            )
    reader.add_overrides(rules, _covers_rule)
    return reader.result


def _list_rules(document: SettingsDocument) -> list[tuple[_Pattern, PermissionRule]]:
    return [
        (_parse_pattern(match, document), document.build_rule(("permissions", decision, index), decision, text))
        for decision in DECISIONS
        for index, text in enumerate(get_strongest_value([document.values], ("permissions", decision), list[object]()))
        if isinstance(text, str) and (match := re.fullmatch(r"([\w*.-]+)(?:\((.*)\))?", text.strip(), re.DOTALL))
    ]


def _parse_pattern(match: re.Match[str], document: SettingsDocument) -> _Pattern:
    tool, specifier = match[1], match[2] or ""
    if tool.startswith("mcp__") and tool.count("__") == 1:
        tool += "__*"
    if specifier == "*":
        specifier = ""
    elif tool in PATH_TOOLS and re.match(r"/(?!/)", specifier):
        # One leading slash anchors a path at the project for the project's files, and elsewhere for the others.
        anchor = "." if document.source.origin.roots else f"/{os.path.dirname(document.source.path)}"
        specifier = anchor + specifier
    elif specifier.endswith(":*"):
        specifier = f"{specifier[:-2]} *"
    return _Pattern(tool, specifier)


def _covers_rule(general: _Pattern, specific: _Pattern) -> bool:
    if general.tool != specific.tool and not ("*" in general.tool and fnmatchcase(specific.tool, general.tool)):
        return False
    if not general.specifier or not specific.specifier:
        return not general.specifier
    if general.tool not in PATH_TOOLS:
        return covers_pattern(general.specifier, specific.specifier)
    roots = [re.sub(r"(?s)^(//|~/|).*", r"\1", pattern.specifier) for pattern in (general, specific)]
    # `*` does not cross directories, so it must not match the `**` of the other pattern.
    path = PurePosixPath(specific.specifier.replace("**", "*/*"))
    return roots[0] == roots[1] and (general == specific or path.full_match(general.specifier))
