"""Reports an outdated rule that still loads beside the rule that replaced it."""

from collections.abc import Sequence

from threadkeeper.core.findings import Finding, RemoveStatement
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import covers_statement
from threadkeeper.detectors.rules.ordering import Succession
from threadkeeper.detectors.rules.reporting import build_rule_finding, format_location, holds_another_rule
from threadkeeper.detectors.rules.rule import Rule


def report_superseded_rule(workspace: str, succession: Succession, related_rules: Sequence[Rule]) -> Finding:
    outdated, current = succession.outdated, succession.current
    old_location, new_location = format_location(outdated, workspace), format_location(current, workspace)
    message = Text(
        f"The rule at {old_location} is superseded by {new_location}: {succession.reason}. Both still load.",
        f"{old_location} 的规则已被 {new_location} 取代：{succession.reason_zh}。两条目前都会加载。",
    )
    advice = None
    if current.is_on_demand or not covers_statement(current.statement, outdated.statement):
        advice = Text(
            f"{old_location} also loads where the newer rule does not: update it there.",
            f"{old_location} 在新规则不适用的地方也会加载，请直接更新它。",
        )
    elif holds_another_rule(outdated, current):
        advice = Text(
            f"{old_location} also holds another rule: edit out only the outdated part.",
            f"{old_location} 还包含其他规则，请只删去过时的部分。",
        )
    fix = None if advice else RemoveStatement(statements=(outdated.statement, current.statement))
    return build_rule_finding(
        "superseded-rule",
        "warning",
        workspace,
        [outdated, current],
        message,
        fix=fix,
        advice=advice,
        related_rules=related_rules,
    )
