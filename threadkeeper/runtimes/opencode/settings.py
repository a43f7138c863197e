"""OpenCode's settings."""

from threadkeeper.core.settings import PermissionOverride, SettingsSet
from threadkeeper.runtimes.opencode.settings_layers import list_settings_sources
from threadkeeper.runtimes.protocol import LoadContext
from threadkeeper.runtimes.shared.settings.documents import SettingsDocument
from threadkeeper.runtimes.shared.settings.files import get_strongest_value
from threadkeeper.runtimes.shared.settings.reader import DECISIONS, MAX_PERMISSION_RULES, SettingsReader
from threadkeeper.runtimes.shared.settings.wildcards import covers_pattern


def list_settings_paths(context: LoadContext) -> list[str]:
    return [source.path for source in list_settings_sources(context)]


def load_settings(context: LoadContext) -> SettingsSet:
    reader = SettingsReader("OpenCode", context)
    for source in list_settings_sources(context):
        if document := reader.read_json(source, allow_json5=True):
            reader.add_values(document)
            for tool in get_strongest_value([document.values], ("permission",), dict[str, object]()):
                reader.result.overrides += _find_overrides(document, tool)
    return reader.result


def _find_overrides(document: SettingsDocument, tool: str) -> list[PermissionOverride]:
    """Of the patterns for one tool, the last match wins."""
    decisions = get_strongest_value([document.values], ("permission", tool), dict[str, object]())
    rules = [
        (pattern, document.build_rule(("permission", tool, pattern), decision, f'{tool} "{pattern}": {decision}'))
        for pattern, value in list(decisions.items())[:MAX_PERMISSION_RULES]
        for decision in DECISIONS
        if value == decision
    ]
    overrides = []
    for index, (pattern, rule) in enumerate(rules):
        winners = (winner for later, winner in reversed(rules[index + 1 :]) if covers_pattern(later, pattern))
        if (winner := next(winners, None)) and winner.decision != rule.decision:
            overrides.append(PermissionOverride(rule, winner))
    return overrides
