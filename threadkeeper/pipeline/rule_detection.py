"""Supplies the rule detectors with statements, the model and git history. Only a cache miss imports this module."""

import time
from datetime import date

from threadkeeper.core.findings import Finding
from threadkeeper.detectors.conflicting_rules import detect_conflicts
from threadkeeper.detectors.duplicate_rule import detect_duplicate_rules
from threadkeeper.detectors.expired_rule import detect_expired_rules, find_expiries, review_expiries
from threadkeeper.detectors.rules.adjudication import adjudicate_pairs
from threadkeeper.detectors.rules.pairs import PairFinder
from threadkeeper.detectors.rules.rule import select_rules
from threadkeeper.inference.engine import InferenceTimeoutError
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.repository.rule_history import RuleHistory
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


def detect_rule_findings(
    context: Context, snapshot: WorkspaceSnapshot, today: date
) -> tuple[list[Finding], bool, float]:
    """Return the findings, whether they are complete, and the seconds that the comparison by wording took."""
    rules = select_rules(snapshot.statements, snapshot.files)
    expiries = find_expiries(rules, today)
    is_complete = True
    if context.inference:
        try:
            expiries = review_expiries(expiries, rules, today, context.inference)
        except InferenceTimeoutError:
            context.has_pending_work = True
            is_complete = False
    start_time = time.monotonic()
    # An expired rule is one problem, even if it also contradicts the permanent rule that it suspended.
    expired_rules = {rule for expiry in expiries for rule in expiry.rules}
    finder = PairFinder([rule for rule in rules if rule not in expired_rules])
    pairs = finder.find_pairs_by_wording()
    wording_seconds = time.monotonic() - start_time
    if context.inference and is_complete:
        try:
            pairs += finder.find_pairs_by_meaning(context.inference, pairs)
        except InferenceTimeoutError:
            context.has_pending_work = True
            is_complete = False
    if context.adjudicator and is_complete:
        pairs, is_complete = adjudicate_pairs(pairs, context.adjudicator)
    history = RuleHistory(snapshot.workspace, snapshot.files)
    findings = [
        *detect_conflicts(snapshot.workspace, pairs, today, history.was_added_after),
        *detect_expired_rules(snapshot.workspace, expiries),
        *detect_duplicate_rules(snapshot.workspace, snapshot.files, pairs),
    ]
    return findings, is_complete, wording_seconds
