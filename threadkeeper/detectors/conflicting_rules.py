"""Reports two incompatible rules. Where evidence shows which is outdated, the finding is a `superseded-rule`."""

from collections.abc import Iterable, Sequence
from datetime import date

from threadkeeper.core.findings import Finding, RemoveStatement
from threadkeeper.core.formatting import Text, join_sentences
from threadkeeper.detectors.rules.ordering import HistoryQuery, find_succession
from threadkeeper.detectors.rules.pairs import RulePair
from threadkeeper.detectors.rules.reporting import (
    build_rule_finding,
    format_location,
    group_conflicts,
    holds_another_rule,
)
from threadkeeper.detectors.rules.rule import Rule
from threadkeeper.detectors.rules.scope import can_remove_either
from threadkeeper.detectors.superseded_rule import report_superseded_rule


def detect_conflicts(
    workspace: str, pairs: Iterable[RulePair], today: date, was_added_after: HistoryQuery
) -> list[Finding]:
    findings = []
    for pair, related_rules in group_conflicts(pair for pair in pairs if pair.relation == "conflict").items():
        # `fix` deletes a superseded rule without a choice, so an uncertain conflict is never one.
        if pair.severity == "warning" and (succession := find_succession(pair, today, was_added_after)):
            findings.append(report_superseded_rule(workspace, succession, related_rules))
        else:
            findings.append(_build_finding(workspace, pair, related_rules))
    return findings


def _build_finding(workspace: str, pair: RulePair, related_rules: Sequence[Rule]) -> Finding:
    first, second = pair.first, pair.second
    one, other = format_location(first, workspace), format_location(second, workspace)
    verb = Text("conflict", "相互冲突") if pair.severity == "warning" else Text("may conflict", "可能冲突")
    sentences = [Text(f"The rules at {one} and {other} {verb.en}.", f"{one} 与 {other} 的规则{verb.zh}。")]
    for location, rule, survivor in ((one, first, second), (other, second, first)):
        if holds_another_rule(rule, survivor):
            sentences.append(
                Text(
                    f"{location} says more, so edit it rather than delete it.",
                    f"{location} 还有其他内容，建议修改而不是删除。",
                )
            )
    is_removable = can_remove_either(first.statement, second.statement)
    return build_rule_finding(
        "conflicting-rules",
        pair.severity,
        workspace,
        [first, second],
        join_sentences(*sentences),
        fix=RemoveStatement(statements=(first.statement, second.statement), outdated_index=None)
        if is_removable
        else None,
        advice=None
        if is_removable
        else Text(
            "Each rule also loads where the other does not: edit one so that they agree.",
            "两条规则的适用范围互不包含：请修改其中一条，使两者一致。",
        ),
        related_rules=related_rules,
    )
