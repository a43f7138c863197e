"""Reports an outdated rule that still loads beside the rule that replaced it."""

from collections.abc import Sequence

from threadkeeper.core.findings import Finding, RemoveStatement
from threadkeeper.core.instructions import covers_statement
from threadkeeper.detectors.rules.ordering import Succession
from threadkeeper.detectors.rules.reporting import build_rule_finding, format_location, holds_another_rule
from threadkeeper.detectors.rules.rule import Rule


def report_superseded_rule(workspace: str, succession: Succession, related_rules: Sequence[Rule]) -> Finding:
    outdated, current = succession.outdated, succession.current
    old_location, new_location = format_location(outdated, workspace), format_location(current, workspace)
    messages = (
        f"The rule at {old_location} is superseded by {new_location}: {succession.reason}. Both still load.",
        f"{old_location} 的规则已被 {new_location} 取代：{succession.reason_zh}。两条目前都会加载。",
    )
    advice = ""
    if current.is_on_demand or not covers_statement(current.statement, outdated.statement):
        advice = f"{old_location} also loads where the newer rule does not: update it there."
    elif holds_another_rule(outdated, current):
        advice = f"{old_location} also holds another rule: edit out only the outdated part."
    fix = None if advice else RemoveStatement(statements=(outdated.statement, current.statement))
    return build_rule_finding(
        "superseded-rule",
        "warning",
        workspace,
        [outdated, current],
        messages,
        fix=fix,
        advice=advice,
        related_rules=related_rules,
    )
