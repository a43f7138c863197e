"""Weighs what the structure and the wording of two rules say for and against each relation."""

import math
from collections.abc import Iterable

from threadkeeper.detectors.rules import phrases, thresholds
from threadkeeper.detectors.rules.candidates import Proximity
from threadkeeper.detectors.rules.dates import find_dates, remove_dates
from threadkeeper.detectors.rules.rule import Rule
from threadkeeper.detectors.rules.scope import can_remove_either, have_same_reach
from threadkeeper.detectors.rules.terms import collect_terms, compute_overlap
from threadkeeper.detectors.rules.vocabulary import (
    SCOPE_TITLE_PATTERN,
    SCOPES,
    SINGLE_PURPOSE_CHOICES,
    have_different_members,
)
from threadkeeper.detectors.rules.wording import Basis, rejects_used_name

type _Signal = tuple[bool, float]
"""Whether a pair has the signal, and its weight."""


def can_conflict(first: Rule, second: Rule) -> bool:
    is_override = first.is_override != second.is_override
    is_log = any(
        rule.is_log_entry and (other.is_log_entry or other.stamp) for rule, other in ((first, second), (second, first))
    )
    return have_same_reach(first.statement, second.statement) and not (is_override or is_log)


def can_duplicate(first: Rule, second: Rule) -> bool:
    """A recap repeats rules on purpose, and so does the index of memory files."""
    is_deliberate = any(
        rule.is_recap or rule.is_log_entry or rule.is_on_demand or rule.statement.is_lead_in for rule in (first, second)
    )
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
        (first.is_conditional != second.is_conditional and not is_replacement, thresholds.WORDING_CONDITION_WEIGHT),
        (first.is_exception != second.is_exception, thresholds.EXCEPTION_WEIGHT),
        (first.is_history != second.is_history, thresholds.HISTORY_WEIGHT),
        (have_different_members(first.qualifiers, second.qualifiers), thresholds.QUALIFIER_WEIGHT),
    )
    weight = thresholds.WORDING_PENALTY_FACTOR * _sum_weights(signals)
    return weight + (thresholds.PRIVATE_COPY_WEIGHT if _is_private_copy(first, second) else 0.0)


def scale_context_weight(first: Rule, second: Rule, context_weight: float) -> float:
    """Return the weight of the titles beside the model's score. One sentence under two titles has two subjects."""
    is_template = compute_overlap(first.terms, second.terms) >= thresholds.TEMPLATE_TERM_OVERLAP
    is_scoped = is_template and context_weight <= thresholds.DISTINCT_HEADING_WEIGHT and not _is_update(first, second)
    return context_weight * (thresholds.WORDING_PENALTY_FACTOR if is_scoped else thresholds.CONTEXT_FACTOR)


def compute_proximity_weight(first: Rule, second: Rule, proximity: Proximity) -> float:
    is_translation = first.has_han != second.has_han and proximity.similarity >= thresholds.MAX_SIMILARITY
    return _sum_weights(
        ((proximity.is_mutual, thresholds.MUTUAL_NEIGHBOR_WEIGHT), (is_translation, thresholds.TRANSLATION_WEIGHT))
    )


def compute_conflict_weight(first: Rule, second: Rule, rule_count: int) -> float:
    """Return the sum of the weights of the signals that the pair has, among `rule_count` rules."""
    signals = (*_list_change_signals(first, second), *_list_restriction_signals(first, second))
    size_weight = thresholds.CONFLICT_SIZE_WEIGHT * _compute_size_factor(rule_count)
    return thresholds.CONFLICT_BASE_WEIGHT + _sum_weights(signals) + size_weight


def compute_duplicate_weight(first: Rule, second: Rule, rule_count: int) -> float:
    has_different_values = (
        (bool(first.numbers and second.numbers) and set(first.numbers) != set(second.numbers))
        or (_has_own_literal(first, second) and _has_own_literal(second, first))
        or have_different_members(first.choices, second.choices)
    )
    signals = (
        (has_different_values, thresholds.DIFFERENT_VALUE_WEIGHT),
        (have_different_members(first.qualifiers, second.qualifiers), thresholds.QUALIFIER_WEIGHT),
        (bool(first.opening or second.opening), thresholds.CONTINUATION_WEIGHT),
        (_is_private_copy(first, second), thresholds.PRIVATE_COPY_WEIGHT),
        (not (first.is_directive or second.is_directive), thresholds.DESCRIPTION_WEIGHT),
        (first.has_update_wording != second.has_update_wording, -thresholds.UPDATE_WEIGHT),
        (_are_nearby(first, second), thresholds.NEARBY_DUPLICATE_WEIGHT),
        (first.is_reference or second.is_reference, thresholds.REFERENCE_WEIGHT),
    )
    size_weight = thresholds.DUPLICATE_SIZE_WEIGHT * _compute_size_factor(rule_count)
    return thresholds.DUPLICATE_BASE_WEIGHT + _sum_weights(signals) + size_weight


def _list_change_signals(first: Rule, second: Rule) -> Iterable[_Signal]:
    """Return the signals that the two rules give different values to one subject."""
    is_cross_language = first.has_han != second.has_han
    is_related = is_cross_language or _share_wording(first, second)
    has_update_wording = first.has_update_wording != second.has_update_wording
    has_changed_number = _differ_mutually(frozenset(first.numbers), frozenset(second.numbers))
    has_changed_name = _differ_mutually(first.names, second.names)
    is_agreement = bool(first.choices & second.choices or first.rejected_names & second.rejected_names)
    is_opposite = first.is_negative != second.is_negative
    has_other_choice = is_related and have_different_members(first.choices, second.choices)
    has_other_name = has_changed_name and not is_opposite and _affirm_one_subject(first, second)
    claims_exclusivity = any(rule.has_phrase(phrases.EXCLUSIVITY_PATTERN) for rule in (first, second))
    return (
        (not is_related, thresholds.NO_SHARED_WORDING_WEIGHT),
        (is_cross_language, thresholds.CROSS_LANGUAGE_WEIGHT),
        (has_update_wording, thresholds.UPDATE_WEIGHT),
        (_is_update(first, second) and not has_update_wording, thresholds.DATED_WEIGHT),
        (rejects_used_name(first, second) or rejects_used_name(second, first), thresholds.REPLACEMENT_WEIGHT),
        (has_other_choice, thresholds.EXCLUSIVE_CHOICE_WEIGHT),
        (has_other_choice and _is_single_purpose(first, second), thresholds.SINGLE_PURPOSE_WEIGHT),
        ((has_other_name or has_other_choice) and claims_exclusivity, thresholds.EXCLUSIVITY_WEIGHT),
        (is_related and has_changed_number, thresholds.CHANGED_NUMBER_WEIGHT),
        (is_agreement and not has_changed_number and not is_opposite, thresholds.AGREEMENT_WEIGHT),
        (first.is_prohibition and second.is_prohibition, thresholds.TWO_PROHIBITIONS_WEIGHT),
        (is_opposite and has_changed_name and not _is_update(first, second), thresholds.OTHER_OBJECT_WEIGHT),
    )


def _list_restriction_signals(first: Rule, second: Rule) -> Iterable[_Signal]:
    """Return the signals that the two rules apply to different situations."""
    is_update = _is_update(first, second)
    return (
        (_has_own_condition(first, second) and not is_update, thresholds.CONDITION_WEIGHT),
        (_has_own_condition(second, first) and not is_update, thresholds.CONDITION_WEIGHT),
        (first.is_exception or second.is_exception, thresholds.EXCEPTION_WEIGHT),
        (have_different_members(first.qualifiers, second.qualifiers), thresholds.QUALIFIER_WEIGHT),
        (
            (_has_own_scope(first, second) or _has_own_scope(second, first)) and not is_update,
            thresholds.SCOPE_TITLE_WEIGHT,
        ),
        (_date_different_subjects(first, second), thresholds.OTHER_EVENT_WEIGHT),
        (first.is_history or second.is_history, thresholds.HISTORY_WEIGHT),
        (second.has_phrase(phrases.ADDITION_PATTERN), thresholds.ADDITION_WEIGHT),
        (_are_nearby(first, second) and not is_update, thresholds.NEARBY_WEIGHT),
        (first.is_reference and second.is_reference and not is_update, thresholds.REFERENCE_WEIGHT),
        (first.byte_count > thresholds.MAX_SIMPLE_RULE_BYTES, thresholds.LONG_RULE_WEIGHT),
        (second.byte_count > thresholds.MAX_SIMPLE_RULE_BYTES, thresholds.LONG_RULE_WEIGHT),
        (first.byte_count + second.byte_count > thresholds.MAX_PAIR_BYTES, thresholds.TRUNCATION_WEIGHT),
        (
            first.section != second.section
            and any(rule.has_phrase(phrases.ANAPHORA_PATTERN) for rule in (first, second)),
            thresholds.QUALIFIER_WEIGHT,
        ),
    )


def _sum_weights(signals: Iterable[_Signal]) -> float:
    return sum(weight for is_present, weight in signals if is_present)


def _compute_size_factor(rule_count: int) -> float:
    """Among more rules, more pairs get a high score by chance."""
    return math.log(
        min(max(rule_count, thresholds.SMALL_RULE_COUNT), thresholds.LARGE_RULE_COUNT) / thresholds.SMALL_RULE_COUNT
    )


def _is_update(first: Rule, second: Rule) -> bool:
    has_update_wording = first.has_update_wording != second.has_update_wording
    return has_update_wording or first.is_update != second.is_update or _have_different_stamps(first, second)


def _differ_mutually(first: frozenset[str], second: frozenset[str]) -> bool:
    return bool(first - second and second - first)


def _is_single_purpose(first: Rule, second: Rule) -> bool:
    return bool({name for name, _ in first.choices} & {name for name, _ in second.choices} & SINGLE_PURPOSE_CHOICES)


def _affirm_one_subject(first: Rule, second: Rule) -> bool:
    is_affirmative = not (first.is_prohibition or second.is_prohibition)
    return is_affirmative and compute_overlap(first.terms, second.terms) >= thresholds.MIN_SUBJECT_OVERLAP


def _has_own_literal(rule: Rule, other: Rule) -> bool:
    return any(literal not in other.content for literal in rule.literals)


def _share_wording(first: Rule, second: Rule) -> bool:
    shared_characters = first.han_characters & second.han_characters
    return bool(first.terms & second.terms) or len(shared_characters) >= thresholds.MIN_TERM_COUNT


def _date_different_subjects(first: Rule, second: Rule) -> bool:
    """The model takes any two dates for a changed value."""
    if (first.stamp and second.stamp) or not (find_dates(first.text) and find_dates(second.text)):
        return False
    first_terms, second_terms = (collect_terms(remove_dates(rule.text)) for rule in (first, second))
    return compute_overlap(first_terms, second_terms) < thresholds.MIN_TERM_OVERLAP


def _has_own_scope(rule: Rule, other: Rule) -> bool:
    """Return whether a heading of `rule`, other than its file's title, names a scope that `other` does not mention."""
    return any(
        (SCOPE_TITLE_PATTERN.search(heading) or SCOPES.find_members(heading))
        and collect_terms(heading).isdisjoint(collect_terms(" ".join((*other.titles, other.text))))
        for heading in rule.statement.headings[1:]
    )


def _has_own_condition(rule: Rule, other: Rule) -> bool:
    """Return whether `rule` has a condition that `other` neither repeats nor has as its subject."""
    if rule.condition is None or rule.condition == other.condition:
        return False
    terms = collect_terms(phrases.CONDITION_PATTERN.sub(" ", rule.condition))
    return other.condition is not None or len(terms & other.terms) <= len(terms) * thresholds.MAX_SHARED_CONDITION_RATIO


def _is_private_copy(first: Rule, second: Rule) -> bool:
    return {first.statement.layer, second.statement.layer} == {"user", "project"}


def _have_different_stamps(first: Rule, second: Rule) -> bool:
    return first.stamp is not None and second.stamp is not None and first.stamp.first_day != second.stamp.first_day


def _are_nearby(first: Rule, second: Rule) -> bool:
    """An author who writes two rules side by side sees both, and means both."""
    return first.section == second.section and abs(first.index - second.index) <= thresholds.NEARBY_STATEMENT_COUNT
