"""Retrieves the pairs of rules that are worth comparing, in time that is about linear in the number of rules."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from threadkeeper.detectors.rules import thresholds
from threadkeeper.detectors.rules.rule import Rule
from threadkeeper.detectors.rules.scope import are_loaded_together
from threadkeeper.detectors.rules.terms import compute_overlap

if TYPE_CHECKING:
    from threadkeeper.inference.engine import Inference

type Candidates = dict[tuple[Rule, Rule], float]
"""The similarity of each pair, whose rules are in load order."""


class Proximity(NamedTuple):
    similarity: float
    is_mutual: bool
    """Each of the two rules is the other's nearest neighbor."""


def find_lexical_candidates(rules: Sequence[Rule]) -> Candidates:
    """Return the pairs that share rare terms, their whole wording, a set of choices or a replaced name."""
    pairs = itertools.chain(_find_term_neighbors(rules), _find_keyed_pairs(rules))
    return {
        _order_pair(rule, other): compute_overlap(rule.terms, other.terms)
        for rule, other in pairs
        if are_loaded_together(rule.statement, other.statement)
    }


def find_semantic_candidates(rules: Sequence[Rule], inference: Inference) -> dict[tuple[Rule, Rule], Proximity]:
    """Return each rule's nearest neighbors among the rules that load with it. Each pair is in load order."""
    texts = [rule.text for rule in rules]
    similarities: Candidates = {}
    nearest_counts: Counter[tuple[Rule, Rule]] = Counter()
    rankings = inference.find_neighbors(texts, texts, thresholds.RETRIEVED_NEIGHBOR_COUNT)
    for rule, ranking in zip(rules, rankings, strict=True):
        neighbors = [
            (_order_pair(rule, rules[index]), similarity)
            for index, similarity in ranking
            if are_loaded_together(rule.statement, rules[index].statement)
        ]
        similarities.update(neighbors[: thresholds.NEIGHBOR_COUNT])
        nearest_counts.update(pair for pair, _ in neighbors[:1])
    return {pair: Proximity(similarity, nearest_counts[pair] == 2) for pair, similarity in similarities.items()}


def _order_pair(rule: Rule, other: Rule) -> tuple[Rule, Rule]:
    return (rule, other) if rule.index < other.index else (other, rule)


def _find_term_neighbors(rules: Sequence[Rule]) -> Iterator[tuple[Rule, Rule]]:
    postings = defaultdict(list)
    for position, rule in enumerate(rules):
        for term in rule.terms:
            postings[term].append(position)
    sizes = [len(rule.terms) for rule in rules]
    for position, rule in enumerate(rules):
        lists = (postings[term] for term in rule.terms if len(postings[term]) <= thresholds.MAX_POSTING_COUNT)
        counts = Counter(itertools.chain.from_iterable(lists))
        del counts[position]
        size = sizes[position]
        ranking = [(-count / (size + sizes[other]), other) for other, count in counts.items()]
        yield from ((rule, rules[other]) for _, other in heapq.nsmallest(thresholds.LEXICAL_NEIGHBOR_COUNT, ranking))


def _find_keyed_pairs(rules: Sequence[Rule]) -> Iterator[tuple[Rule, Rule]]:
    groups: defaultdict[Hashable, list[Rule]] = defaultdict(list)
    for rule in rules:
        for key in {rule.term_sequence, *(("choice", name) for name, _ in rule.choices)}:
            groups[key].append(rule)
        for name in rule.used_names:
            groups["name", name].append(rule)
    for rule in rules:
        for name in rule.rejected_names:
            yield from ((rule, other) for other in groups.get(("name", name), [])[: thresholds.MAX_POSTING_COUNT])
        for key in {rule.term_sequence, *(("choice", name) for name, _ in rule.choices)}:
            yield from ((rule, other) for other in groups[key][: thresholds.MAX_POSTING_COUNT])
