"""Reports a rule whose deadline has passed."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from threadkeeper.core.findings import Finding, RemoveStatement
from threadkeeper.core.formatting import Text
from threadkeeper.detectors.rules import thresholds
from threadkeeper.detectors.rules.deadlines import (
    find_deadline,
    find_possible_deadline,
    find_title_deadline,
    has_sequel,
)
from threadkeeper.detectors.rules.reporting import build_rule_finding, format_location
from threadkeeper.detectors.rules.rule import Rule
from threadkeeper.inference.engine import Inference
from threadkeeper.inference.passages import format_dated_input


class Expiry(NamedTuple):
    deadline: date
    rules: list[Rule]
    """One rule, or all rules below a heading or lead-in that has the deadline."""
    is_inherited: bool


def find_expiries(rules: Sequence[Rule], today: date) -> list[Expiry]:
    expiries: dict[object, Expiry] = {}
    for rule in rules:
        own_deadline = find_deadline(rule)
        deadline = own_deadline or find_title_deadline(rule)
        if deadline and deadline < today:
            is_inherited = own_deadline is None or rule.statement.is_lead_in
            key = (rule.statement.path, rule.statement.headings[:2], deadline) if is_inherited else rule
            expiries.setdefault(key, Expiry(deadline, [], is_inherited)).rules.append(rule)
    return list(expiries.values())


def review_expiries(
    expiries: Sequence[Expiry], rules: Sequence[Rule], today: date, inference: Inference
) -> list[Expiry]:
    """Drop the `expiries` that the model reads as lasting facts, and add the temporary `rules` that wording missed."""
    expired_rules = {rule for expiry in expiries for rule in expiry.rules}
    unworded = [
        Expiry(last_day, [rule], is_inherited=False)
        for rule in rules
        if rule not in expired_rules and (last_day := find_possible_deadline(rule)) and last_day < today
    ]
    limits = [
        *((expiry, thresholds.WORDED_EXPIRY_DURABILITY) for expiry in expiries),
        *((expiry, thresholds.UNWORDED_EXPIRY_DURABILITY) for expiry in unworded[: thresholds.MAX_DATED_RULE_COUNT]),
    ]
    scores = inference.score_durability([format_dated_input(expiry.rules[0].model_input) for expiry, _ in limits])
    return [expiry for (expiry, limit), score in zip(limits, scores, strict=True) if score <= limit]


def detect_expired_rules(workspace: str, expiries: Sequence[Expiry]) -> list[Finding]:
    return [_build_finding(workspace, expiry) for expiry in expiries]


def _build_finding(workspace: str, expiry: Expiry) -> Finding:
    rule, *others = expiry.rules
    location = format_location(rule, workspace)
    message = Text(
        f"The rule at {location} applied until {expiry.deadline}, and it still loads.",
        f"{location} 的规则已于 {expiry.deadline} 到期，但仍在加载。",
    )
    advice = None
    if expiry.is_inherited:
        advice = Text(
            "The deadline is in a heading or lead-in: delete that section, or change its date.",
            "期限写在标题或引导句里：请删除这一节，或者修改日期。",
        )
    elif has_sequel(rule):
        advice = Text(
            "The sentence says more than the expired part: edit it.", "这句话除了到期的部分还有其他内容，请手动修改。"
        )
    fix = None if advice else RemoveStatement(statements=(rule.statement,))
    return build_rule_finding(
        "expired-rule", "warning", workspace, [rule], message, fix=fix, advice=advice, related_rules=others
    )
