"""Weighs what the structure and the wording of two rules say for and against each relation."""

from threadkeeper.detectors.rules import phrases, thresholds
from threadkeeper.detectors.rules.rule import Rule
from threadkeeper.detectors.rules.scope import can_remove_either, have_same_reach
from threadkeeper.detectors.rules.terms import compute_overlap
from threadkeeper.detectors.rules.vocabulary import have_different_members
from threadkeeper.detectors.rules.wording import Basis, rejects_used_name


def can_conflict(first: Rule, second: Rule) -> bool:
    is_override = first.is_override != second.is_override
    return have_same_reach(first.statement, second.statement) and not is_override


def can_duplicate(first: Rule, second: Rule) -> bool:
    """A recap repeats rules on purpose, and so does the index of memory files."""
    is_deliberate = any(rule.is_recap or rule.is_on_demand or rule.statement.is_lead_in for rule in (first, second))
    has_content = all(len(rule.terms) >= thresholds.MIN_TERM_COUNT or rule.is_directive for rule in (first, second))
    return has_content and not is_deliberate and can_remove_either(first.statement, second.statement)


def has_opposed_names(first: Rule, second: Rule) -> bool:
    is_rejected = rejects_used_name(first, second) or rejects_used_name(second, first)
    return is_rejected or have_different_members(first.choices, second.choices)


def compute_wording_weight(first: Rule, second: Rule, basis: Basis, context_weight: float) -> float:
    """Return the weight, at most 0, of the signals against a pair that its wording decides."""
    is_update = first.has_update_wording != second.has_update_wording
    is_replacement = basis == "replacement"
    signals = (
        (not is_update or context_weight <= thresholds.DISTINCT_LEAD_IN_WEIGHT, context_weight),
        (first.is_reference and second.is_reference and not is_update, thresholds.REFERENCE_WEIGHT),
        (basis == "identical" and bool(first.opening or second.opening), thresholds.CONTINUATION_WEIGHT),
        (first.is_conditional != second.is_conditional and not is_replacement, thresholds.CONDITION_WEIGHT),
        (first.is_exception != second.is_exception, thresholds.EXCEPTION_WEIGHT),
        (first.is_history != second.is_history, thresholds.HISTORY_WEIGHT),
        (have_different_members(first.qualifiers, second.qualifiers), thresholds.QUALIFIER_WEIGHT),
    )
    weight = thresholds.WORDING_PENALTY_FACTOR * sum(weight for is_present, weight in signals if is_present)
    return weight + (thresholds.PRIVATE_COPY_WEIGHT if _is_private_copy(first, second) else 0.0)


def compute_conflict_weight(first: Rule, second: Rule) -> float:
    """Return the sum of the weights of the signals that the pair has."""
    is_update = first.is_update != second.is_update or _have_different_stamps(first, second)
    is_similar = compute_overlap(first.terms, second.terms) >= thresholds.MIN_TERM_OVERLAP
    has_changed_number = bool(first.numbers and second.numbers) and set(first.numbers).isdisjoint(second.numbers)
    is_agreement = bool(first.choices & second.choices or first.rejected_names & second.rejected_names)
    signals = (
        (is_update, thresholds.UPDATE_WEIGHT),
        (rejects_used_name(first, second) or rejects_used_name(second, first), thresholds.REPLACEMENT_WEIGHT),
        (have_different_members(first.choices, second.choices), thresholds.EXCLUSIVE_CHOICE_WEIGHT),
        (has_changed_number and bool(first.terms & second.terms), thresholds.CHANGED_NUMBER_WEIGHT),
        (is_similar and first.is_negative != second.is_negative, thresholds.OPPOSITE_POLARITY_WEIGHT),
        (is_agreement and not has_changed_number, thresholds.AGREEMENT_WEIGHT),
        (first.is_conditional or second.is_conditional, thresholds.CONDITION_WEIGHT),
        (first.is_exception or second.is_exception, thresholds.EXCEPTION_WEIGHT),
        (have_different_members(first.qualifiers, second.qualifiers), thresholds.QUALIFIER_WEIGHT),
        (first.is_history or second.is_history, thresholds.HISTORY_WEIGHT),
        (second.has_phrase(phrases.ADDITION_PATTERN), thresholds.ADDITION_WEIGHT),
        (_are_nearby(first, second) and not is_update, thresholds.NEARBY_WEIGHT),
        (first.is_reference and not is_update, thresholds.REFERENCE_WEIGHT),
        (second.is_reference and not is_update, thresholds.REFERENCE_WEIGHT),
    )
    return sum(weight for is_present, weight in signals if is_present)


def compute_duplicate_weight(first: Rule, second: Rule) -> float:
    has_different_values = (
        set(first.numbers) != set(second.numbers)
        or bool(first.literals - second.literals and second.literals - first.literals)
        or have_different_members(first.choices, second.choices)
    )
    signals = (
        (has_different_values, thresholds.DIFFERENT_VALUE_WEIGHT),
        (have_different_members(first.qualifiers, second.qualifiers), thresholds.QUALIFIER_WEIGHT),
        (bool(first.opening or second.opening), thresholds.CONTINUATION_WEIGHT),
        (_is_private_copy(first, second), thresholds.PRIVATE_COPY_WEIGHT),
        (first.is_reference, thresholds.REFERENCE_WEIGHT),
        (second.is_reference, thresholds.REFERENCE_WEIGHT),
    )
    return sum(weight for is_present, weight in signals if is_present)


def _is_private_copy(first: Rule, second: Rule) -> bool:
    return {first.statement.layer, second.statement.layer} == {"user", "project"}


def _have_different_stamps(first: Rule, second: Rule) -> bool:
    return first.stamp is not None and second.stamp is not None and first.stamp.first_day != second.stamp.first_day


def _are_nearby(first: Rule, second: Rule) -> bool:
    """An author who writes two rules side by side sees both, and means both."""
    return first.section == second.section and abs(first.index - second.index) <= thresholds.NEARBY_STATEMENT_COUNT
