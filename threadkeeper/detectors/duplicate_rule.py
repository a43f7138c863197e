"""Reports a rule that is stated more than once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from threadkeeper.core.findings import (
    Finding,
    RemoveCopies,
    RemoveStatement,
    Severity,
    compute_range_checksum,
    compute_short_id,
)
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionFile, LineRange, covers_statement
from threadkeeper.core.paths import shorten_path
from threadkeeper.detectors.pasted_blocks import PastedBlock, find_pasted_blocks
from threadkeeper.detectors.rules import thresholds
from threadkeeper.detectors.rules.pairs import RulePair
from threadkeeper.detectors.rules.reporting import build_rule_finding, format_location, holds_another_rule
from threadkeeper.detectors.rules.rule import Rule


def detect_duplicate_rules(
    workspace: str, files: Iterable[InstructionFile], pairs: Iterable[RulePair]
) -> list[Finding]:
    duplicates = [pair for pair in pairs if pair.relation == "duplicate"]
    findings = []
    for file in files:
        blocks = find_pasted_blocks(file, duplicates)
        findings += [
            _report_pasted_block(workspace, file, [block for block in blocks if block.original == original])
            for original in dict.fromkeys(block.original for block in blocks)
        ]
        for block in blocks:
            duplicates = [pair for pair in duplicates if not _has_rule_in_range(pair, file.path, block.copy)]
    pairs_by_paths = defaultdict(list)
    for pair in duplicates:
        pairs_by_paths[pair.first.statement.path, pair.second.statement.path].append(pair)
    single_pairs = []
    for (first_path, second_path), path_pairs in pairs_by_paths.items():
        copied_count = len({pair.second.exact_key for pair in path_pairs})
        if first_path != second_path and copied_count > thresholds.MAX_DUPLICATES_PER_FILE_PAIR:
            findings.append(_report_copied_file(workspace, path_pairs, copied_count))
        else:
            single_pairs += path_pairs
    return findings + [_report_group(workspace, *group) for group in _group_pairs(single_pairs)]


def _has_rule_in_range(pair: RulePair, path: str, lines: LineRange) -> bool:
    statements = (pair.first.statement, pair.second.statement)
    return any(statement.path == path and lines[0] <= statement.line <= lines[1] for statement in statements)


def _report_pasted_block(workspace: str, file: InstructionFile, blocks: Sequence[PastedBlock]) -> Finding:
    """`blocks` are the copies of one original."""
    original, copies = blocks[0].original, tuple(block.copy for block in blocks)
    path = shorten_path(file.path, workspace)
    one, other = (", ".join(f"{first}-{last}" for first, last in ranges) for ranges in (copies, [original]))
    message = Text(f"Lines {one} of {path} repeat lines {other}.", f"{path} 的第 {one} 行与第 {other} 行重复。")
    checksum = compute_range_checksum(file.text, original, *copies)
    fix = RemoveCopies(path=file.path, original=original, copies=copies, checksum=checksum)
    pair, further_rules = blocks[0].pairs[0], [block.pairs[0].second for block in blocks[1:]]
    finding = build_rule_finding(
        "duplicate-rule",
        "warning",
        workspace,
        [pair.second, pair.first],
        message,
        fix=fix,
        related_rules=further_rules,
    )
    # A lone repetition of the first rule is another finding.
    return replace(finding, id=compute_short_id("pasted-block", finding.id, blocks[0].pairs[-1].first.text))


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
