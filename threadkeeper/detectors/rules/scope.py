"""Decides from their files, headings and lead-ins whether two rules apply to the same situation."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from threadkeeper.core.instructions import Statement, covers_statement
from threadkeeper.detectors.rules import thresholds
from threadkeeper.detectors.rules.dates import remove_dates
from threadkeeper.detectors.rules.rule import Rule
from threadkeeper.detectors.rules.terms import collect_terms
from threadkeeper.detectors.rules.vocabulary import (
    NEUTRAL_WORD_PATTERN,
    NOTES_TITLE_PATTERN,
    SCOPES,
    TOPIC_WORD_PATTERN,
    have_different_members,
)

_GLOBAL_LAYERS = ("managed", "user")
_PATH_PATTERN = re.compile(r"(?<![\w/])[a-z_.@][\w.-]*/", re.ASCII)


def are_loaded_together(first: Statement, second: Statement) -> bool:
    if first.path == second.path:
        return first.block_line != second.block_line
    return not set(first.runtimes).isdisjoint(second.runtimes)


def have_same_reach(first: Statement, second: Statement) -> bool:
    """Return whether neither is a narrower rule, which would override the other instead of conflicting with it."""
    is_same_level = (first.layer in _GLOBAL_LAYERS) == (second.layer in _GLOBAL_LAYERS)
    shares_paths = first.path_scopes == second.path_scopes or not set(first.path_scopes).isdisjoint(second.path_scopes)
    return is_same_level and shares_paths


def can_remove_either(first: Statement, second: Statement) -> bool:
    return covers_statement(first, second) or covers_statement(second, first)


class ContextComparer:
    """Compares the headings and lead-ins of the rules of one workspace."""

    def __init__(self, rules: Sequence[Rule], similar_pairs: Iterable[tuple[Rule, Rule]]) -> None:
        """`similar_pairs` are the pairs with nearly the same wording."""
        top_headings: dict[str, set[tuple[str, ...]]] = {}
        for rule in rules:
            top_headings.setdefault(rule.statement.path, set()).add(rule.statement.headings[:1])
        self._titled_paths = {path for path, headings in top_headings.items() if len(headings - {()}) == 1}
        matches = {(rule, other.section) for pair in similar_pairs for rule, other in (pair, pair[::-1])}
        self._match_counts = Counter((rule.section, section) for rule, section in matches)

    def compute_weight(self, first: Rule, second: Rule) -> float | None:
        """Return the evidence, at most 0, that the two contexts are one scope. Return None if they are two."""
        if first.section == second.section:
            return 0.0
        first_titles, second_titles = _list_own_titles(first, second), _list_own_titles(second, first)
        if have_different_members(*(SCOPES.find_members(" ".join(titles)) for titles in (first_titles, second_titles))):
            return None
        if all(any(map(_PATH_PATTERN.search, titles)) for titles in (first_titles, second_titles)):
            return None
        weights = (self._weigh_titles(first, second), self._weigh_titles(second, first))
        if (all(weights) or min(weights) <= thresholds.DISTINCT_HEADING_WEIGHT) and self._are_parallel(first, second):
            return None
        # A heading restricts a rule only in contrast to another heading; a lead-in does so by itself.
        return max(weights) if min(weights) > thresholds.DISTINCT_LEAD_IN_WEIGHT else sum(weights) / 2

    def _weigh_titles(self, rule: Rule, other: Rule) -> float:
        headings = rule.statement.headings
        if rule.statement.path in self._titled_paths and not _is_topic_file(rule.statement):
            headings = headings[1:]
        weight = 0.0
        for title in _list_own_titles(rule, other):
            terms = _find_scope_terms(title)
            is_lead_in = title in rule.statement.lead_ins
            if terms is None or not (is_lead_in or title in headings) or (terms and terms <= other.terms):
                continue
            distinct_weight = thresholds.DISTINCT_LEAD_IN_WEIGHT if is_lead_in else thresholds.DISTINCT_HEADING_WEIGHT
            weight = min(weight, distinct_weight if terms else thresholds.TOPIC_HEADING_WEIGHT)
        return weight

    def _are_parallel(self, first: Rule, second: Rule) -> bool:
        counts = (self._match_counts[first.section, second.section], self._match_counts[second.section, first.section])
        return min(counts) >= thresholds.PARALLEL_PAIR_COUNT and not (first.is_update or second.is_update)


def _list_own_titles(rule: Rule, other: Rule) -> list[str]:
    return [title for title in rule.titles if title not in other.titles]


def _is_topic_file(statement: Statement) -> bool:
    """Return whether the file's title names its subject. In a main file such as `AGENTS.md`, it names the project."""
    return not os.path.basename(statement.path).partition(".")[0].isupper()


@functools.lru_cache(maxsize=4096)
def _find_scope_terms(title: str) -> frozenset[str] | None:
    """Return the terms of `title` that may name a scope: none for a topic, and None for a neutral title."""
    if NOTES_TITLE_PATTERN.search(title):
        return None
    remainder = NEUTRAL_WORD_PATTERN.sub(" ", remove_dates(title))
    return collect_terms(TOPIC_WORD_PATTERN.sub(" ", remainder)) if collect_terms(remainder) else None
