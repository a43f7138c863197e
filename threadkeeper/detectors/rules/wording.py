"""The relations that the wording of two rules decides without a model."""

import re
from typing import Literal

from threadkeeper.detectors.rules import phrases, thresholds
from threadkeeper.detectors.rules.dates import remove_dates
from threadkeeper.detectors.rules.rule import CODE_SPAN_PATTERN, Rule
from threadkeeper.detectors.rules.terms import collect_terms, extract_terms
from threadkeeper.detectors.rules.vocabulary import CHOICES, SINGLE_PURPOSE_CHOICES, have_different_members

type Basis = Literal["identical", "number", "value", "choice", "polarity", "replacement", "model"]

_ASSIGNMENT_PATTERN = re.compile(r"(?:\b(?:is|defaults? to|set to)|[是为])\s*`[^`]+`\W*$")
_NUMBERED_LABEL_PATTERN = phrases.compile_pattern(
    r"(?:step|phase|stage|level|tier|option|priority|exit code|status|chapter|week|day|sprint|p)s? ?\d+|^\W*\d+",
    r"第\s*\d|(?:步骤|阶段|方案)\s*\d",
)
_PURPOSE_PATTERN = re.compile(r"\b(?:for|in(?= `)) ([^.,;:()]+)")
_WHOLE_PROJECT_TERMS = collect_terms("everything repo repository project codebase good scripts commands")
_USAGE_TERMS = collect_terms(
    "run prefer only install manage manager management package dependencies write written indent 包管理器 安装依赖 缩进"
)


def is_identical(first: Rule, second: Rule) -> bool:
    return first.exact_key == second.exact_key and first.is_negative == second.is_negative


def find_conflict_basis(first: Rule, second: Rule) -> Basis | None:
    """Return why the two sentences cannot both hold in one scope, or None if their wording does not show it."""
    if is_stated_replacement(first, second) or is_stated_replacement(second, first):
        return "replacement"
    if not (first.has_clear_polarity and second.has_clear_polarity):
        return None
    if first.term_sequence == second.term_sequence and first.terms:
        if first.is_negative != second.is_negative:
            return "polarity" if first.numbers == second.numbers and first.literals == second.literals else None
        if _has_one_changed_number(first, second):
            return "number"
    if _have_exclusive_choices(first, second):
        return "choice"
    return "value" if _has_reassigned_literal(first, second) else None


def is_stated_replacement(new: Rule, old: Rule) -> bool:
    """Return whether `new` reports that a tool or value which `old` tells the agent to use was replaced."""
    names = {name for name in new.replaced_names & old.used_names if _is_proper_name(name, old)}
    if not names or old.choices & new.choices or new.is_conditional:
        return False
    # Long sentences describe a system, and mention its names in many roles.
    if new.byte_count + old.byte_count > thresholds.MAX_PAIR_BYTES:
        return False
    # "X replaced Y for linting" says nothing about Y's other uses.
    purpose = _PURPOSE_PATTERN.search(remove_dates(new.content))
    purpose_terms = collect_terms(purpose[1]) - _USAGE_TERMS - _WHOLE_PROJECT_TERMS if purpose else frozenset()
    return not purpose_terms or bool(purpose_terms & old.terms)


def rejects_used_name(rule: Rule, other: Rule) -> bool:
    names = rule.rejected_names & other.used_names
    return any(_is_proper_name(name, other) for name in names)


def _is_proper_name(name: str, rule: Rule) -> bool:
    is_capitalized = re.search(rf"(?<=.)(?=[A-Z])(?i:{re.escape(name)})", rule.text) is not None
    is_literal = any(literal.startswith(name) for literal in rule.literals)
    is_chinese_object = re.search(rf"用\s*(?i:{re.escape(name)})", rule.text) is not None
    return is_capitalized or is_literal or is_chinese_object or bool(CHOICES.find_members(name))


def _has_one_changed_number(first: Rule, second: Rule) -> bool:
    """With two changed numbers, as in `Node 18: port 3000` and `Node 20: port 4000`, one of them is a key."""
    if len(first.numbers) != len(second.numbers) or _NUMBERED_LABEL_PATTERN.search(first.content):
        return False
    return sum(one != other for one, other in zip(first.numbers, second.numbers, strict=True)) == 1


def _has_reassigned_literal(first: Rule, second: Rule) -> bool:
    if first.is_negative or second.is_negative or len(first.literals ^ second.literals) != 2:
        return False
    first_terms, second_terms = (extract_terms(CODE_SPAN_PATTERN.sub(" ", rule.content)) for rule in (first, second))
    is_assignment = all(_ASSIGNMENT_PATTERN.search(rule.content) for rule in (first, second))
    is_update = first.has_update_wording != second.has_update_wording
    return (
        first_terms == second_terms and len(first_terms) >= thresholds.MIN_TERM_COUNT and (is_assignment or is_update)
    )


def _have_exclusive_choices(first: Rule, second: Rule) -> bool:
    if not have_different_members(first.choices, second.choices):
        return False
    if (subject := _collect_subject(first)) != _collect_subject(second):
        return False
    # A project can use two databases, but hardly two package managers.
    is_single_purpose = all(name in SINGLE_PURPOSE_CHOICES for name, _ in first.choices)
    return bool(subject) or (
        is_single_purpose and any(rule.is_directive or rule.used_names for rule in (first, second))
    )


def _collect_subject(rule: Rule) -> frozenset[str]:
    """Return the terms of `rule` other than the alternatives that it chooses among."""
    return collect_terms(phrases.NEGATION_PATTERN.sub(" ", CHOICES.remove_members(rule.content))) - _USAGE_TERMS
