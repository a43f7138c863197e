"""Decides which of two conflicting rules is outdated. Position in a file proves nothing."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from threadkeeper.core.instructions import Statement
from threadkeeper.detectors.rules import phrases
from threadkeeper.detectors.rules.dates import DateSpan, find_dates
from threadkeeper.detectors.rules.pairs import RulePair
from threadkeeper.detectors.rules.rule import Rule
from threadkeeper.detectors.rules.wording import is_stated_replacement

type HistoryQuery = Callable[[Statement, Statement], bool]
"""Returns whether version control shows that the first statement was added while the second already existed."""


class Succession(NamedTuple):
    outdated: Rule
    current: Rule
    reason: str
    reason_zh: str


def find_succession(pair: RulePair, today: date, was_added_after: HistoryQuery) -> Succession | None:
    """Return the order of the pair if some evidence shows it and no evidence shows the opposite order."""
    if any(rule.stamp and rule.stamp.first_day > today for rule in (pair.first, pair.second)):
        return None
    forward, backward = (
        _find_evidence(old, new, was_added_after) for old, new in ((pair.first, pair.second), (pair.second, pair.first))
    )
    return None if forward and backward else forward or backward


def _find_evidence(old: Rule, new: Rule, was_added_after: HistoryQuery) -> Succession | None:
    if old.stamp and new.stamp and old.stamp.last_day < new.stamp.first_day:
        old_date, new_date = _format_date(old.stamp), _format_date(new.stamp)
        reason = f"it is dated {old_date}, and the other {new_date}"
        return Succession(old, new, reason, f"它的日期是 {old_date}，另一条是 {new_date}")
    if not old.has_phrase(phrases.REAFFIRMATION_PATTERN):
        if is_stated_replacement(new, old) and not _may_be_later(old, new):
            return Succession(old, new, "the other says that it was replaced", "另一条说明它已被取代")
        if _announces_change(new) and not (old.is_update or find_dates(old.text)):
            return Succession(old, new, "the other is worded as a later change", "另一条的措辞表明它是后来的改动")
    if was_added_after(new.statement, old.statement):
        return Succession(
            old, new, "git history shows that the other was added later", "git 历史显示另一条是后来添加的"
        )
    return None


def _may_be_later(rule: Rule, other: Rule) -> bool:
    """Return whether `rule` may have reverted the change that `other` reports."""
    other_days = [span.last_day for span in find_dates(other.text)]
    return rule.has_update_wording or (rule.stamp is not None and any(day < rule.stamp.first_day for day in other_days))


def _announces_change(rule: Rule) -> bool:
    if rule.is_conditional or (rule.has_phrase(phrases.HISTORY_PATTERN) and not rule.has_update_wording):
        return False
    return rule.has_phrase(phrases.CHANGE_PATTERN) or (rule.update_title is not None and rule.stamp is not None)


def _format_date(span: DateSpan) -> str:
    return span.first_day.isoformat() if span.first_day == span.last_day else f"{span.first_day:%Y-%m}"
