"""Reports a rule that is stated more than once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from threadkeeper.core.findings import Finding, RemoveStatement, Severity
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import covers_statement
from threadkeeper.core.paths import shorten_path
from threadkeeper.detectors.rules import thresholds
from threadkeeper.detectors.rules.pairs import RulePair
from threadkeeper.detectors.rules.reporting import build_rule_finding, format_location, holds_another_rule
from threadkeeper.detectors.rules.rule import Rule


def detect_duplicate_rules(workspace: str, pairs: Iterable[RulePair]) -> list[Finding]:
    pairs_by_paths = defaultdict(list)
    for pair in pairs:
        if pair.relation == "duplicate":
            pairs_by_paths[pair.first.statement.path, pair.second.statement.path].append(pair)
    findings = []
    single_pairs = []
    for (first_path, second_path), path_pairs in pairs_by_paths.items():
        copied_count = len({pair.second.exact_key for pair in path_pairs})
        if first_path != second_path and copied_count > thresholds.MAX_DUPLICATES_PER_FILE_PAIR:
            findings.append(_report_copied_file(workspace, path_pairs, copied_count))
        else:
            single_pairs += path_pairs
    return findings + [_report_group(workspace, *group) for group in _group_pairs(single_pairs)]


def _group_pairs(pairs: Iterable[RulePair]) -> list[tuple[Severity, list[Rule]]]:
    """Return the rules of each problem. An uncertain pair never extends a group."""
    groups: list[tuple[Severity, list[Rule]]] = []
    members: dict[Rule, list[Rule]] = {}
    for pair in sorted(pairs, key=lambda pair: (-pair.score, pair.first.index, pair.second.index)):
        group = members.get(pair.first) or members.get(pair.second)
        if group is None:
            groups.append((pair.severity, group := []))
        elif pair.severity == "hint":
            continue
        for rule in (pair.first, pair.second):
            if rule not in members:
                members[rule] = group
                group.append(rule)
    return groups


def _report_group(workspace: str, severity: Severity, rules: Sequence[Rule]) -> Finding:
    redundant, survivor = _choose_redundant_rule(rules)
    ordered = [redundant, survivor, *(rule for rule in rules if rule not in (redundant, survivor))]
    del ordered[thresholds.MAX_EVIDENCE_COUNT :]
    one, other = format_location(redundant, workspace), format_location(survivor, workspace)
    verb = Text("repeats", "重复") if severity == "warning" else Text("may repeat", "可能重复")
    message = Text(f"The rule at {one} {verb.en} {other}.", f"{one} 的规则与 {other} {verb.zh}。")
    is_certain = severity == "warning" and not holds_another_rule(redundant, survivor)
    fix = RemoveStatement(
        statements=tuple(rule.statement for rule in ordered), outdated_index=0 if is_certain else None
    )
    return build_rule_finding("duplicate-rule", severity, workspace, ordered, message, fix=fix)


def _choose_redundant_rule(rules: Sequence[Rule]) -> tuple[Rule, Rule]:
    """Return a rule to remove and one that covers it. Prefer to remove a private copy, and then a later one."""
    ranking = sorted(rules, key=lambda rule: (rule.statement.layer != "project", rule.index), reverse=True)
    return next(
        (rule, survivor)
        for rule in ranking
        for survivor in reversed(ranking)
        if survivor is not rule and covers_statement(survivor.statement, rule.statement)
    )


def _report_copied_file(workspace: str, pairs: Sequence[RulePair], copied_count: int) -> Finding:
    pair = min(pairs, key=lambda pair: (pair.second.index, pair.first.index))
    one, other = (shorten_path(rule.statement.path, workspace) for rule in (pair.second, pair.first))
    message = Text(
        f"{one} repeats {copied_count} rules of {other}, and both files load.",
        f"{one} 重复了 {other} 的 {copied_count} 条规则，两个文件都会加载。",
    )
    advice = Text(
        "Keep the shared rules in one file, and import or link that file from the other.",
        "共用的规则只写在一个文件里，另一个文件导入或链接它。",
    )
    return build_rule_finding(
        "duplicate-rule", "hint", workspace, [pair.second, pair.first], message, fix=None, advice=advice
    )
