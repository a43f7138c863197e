"""Builds the findings of the rule detectors."""

import re
from collections.abc import Iterable, Sequence

from threadkeeper.core.findings import Finding, FindingKind, Fix, Severity, build_evidence, compute_short_id
from threadkeeper.core.formatting import Text
from threadkeeper.core.paths import shorten_path
from threadkeeper.detectors.rules import phrases, thresholds
from threadkeeper.detectors.rules.pairs import RulePair
from threadkeeper.detectors.rules.rule import CODE_SPAN_PATTERN, Rule
from threadkeeper.detectors.rules.terms import collect_terms

_CLAUSE_SEPARATOR_PATTERN = re.compile(r"[;；，]|, (?:and |but )?| (?:and|but|then) |并且|而且| \| ")


def build_rule_finding(
    kind: FindingKind,
    severity: Severity,
    workspace: str,
    rules: Sequence[Rule],
    message: Text,
    *,
    fix: Fix | None,
    advice: Text | None = None,
    related_rules: Sequence[Rule] = (),
) -> Finding:
    """`related_rules` are cited too, and do not affect the ID."""
    statements = [rule.statement for rule in rules]
    identity = sorted({f"{shorten_path(statement.path, workspace)}\0{statement.text}" for statement in statements})
    cited = [*statements, *(rule.statement for rule in related_rules[: thresholds.MAX_EVIDENCE_COUNT])]
    return Finding(
        # A commit can turn `conflicting-rules` into `superseded-rule`, and a dismissal must survive that.
        id=compute_short_id("conflicting-rules" if kind == "superseded-rule" else kind, *identity),
        kind=kind,
        severity=severity,
        workspace=workspace,
        message=message,
        evidence=tuple(build_evidence(statement.path, statement.line, statement.text) for statement in cited),
        fix=fix,
        advice=advice,
    )


def format_location(rule: Rule, workspace: str) -> str:
    return f"{shorten_path(rule.statement.path, workspace)}:{rule.statement.line}"


def group_conflicts(pairs: Iterable[RulePair]) -> dict[RulePair, list[Rule]]:
    """Return one pair for each problem, the strongest, with the other rules that confidently conflict with it."""
    groups: dict[RulePair, list[Rule]] = {}
    owners: dict[Rule, RulePair] = {}
    owners_by_blocks: dict[tuple[tuple[str, int], ...], RulePair] = {}
    for pair in sorted(pairs, key=lambda pair: (-pair.score, pair.first.index, pair.second.index)):
        rules = (pair.first, pair.second)
        blocks = tuple((rule.statement.path, rule.statement.block_line) for rule in rules)
        owner = owners.get(pair.first) or owners.get(pair.second) or owners_by_blocks.get(blocks)
        if owner is None:
            groups[pair] = []
            owners_by_blocks[blocks] = pair
            owners |= dict.fromkeys(rules, pair)
        elif pair.score >= thresholds.RELATED_RULE_SCORE:
            new_rules = [rule for rule in rules if rule not in owners]
            groups[owner] += new_rules
            owners |= dict.fromkeys(new_rules, owner)
    return groups


def holds_another_rule(removed: Rule, survivor: Rule) -> bool:
    """Return whether deleting `removed` would also delete a clause, or the context of a list, that `survivor` lacks."""
    if removed.statement.is_lead_in:
        return True
    text = CODE_SPAN_PATTERN.sub(lambda match: _CLAUSE_SEPARATOR_PATTERN.sub(" ", match[0]), removed.statement.text)
    clauses = [
        terms
        for clause in _CLAUSE_SEPARATOR_PATTERN.split(text)
        if len(terms := collect_terms(phrases.NEGATION_PATTERN.sub(" ", clause))) >= thresholds.MIN_TERM_COUNT
        or phrases.DIRECTIVE_PATTERN.search(clause)
        if not phrases.REASON_PATTERN.match(clause)
    ]
    return len(clauses) > 1 and not all(terms & survivor.terms for terms in clauses)
