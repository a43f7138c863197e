"""Finds the pairs of rules that conflict or that say the same."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from threadkeeper.core.findings import Severity
from threadkeeper.detectors.rules import signals, thresholds
from threadkeeper.detectors.rules.candidates import Proximity, find_lexical_candidates, find_semantic_candidates
from threadkeeper.detectors.rules.rule import Rule
from threadkeeper.detectors.rules.scope import ContextComparer
from threadkeeper.detectors.rules.wording import Basis, find_conflict_basis, is_identical
from threadkeeper.inference.log_odds import compute_log_odds

if TYPE_CHECKING:
    from threadkeeper.inference.engine import Inference, RelationScores

type Relation = Literal["conflict", "duplicate"]

_MAX_REPEATED_TEMPLATE_COUNT = 2


class RulePair(NamedTuple):
    """`first` loads before `second`."""

    first: Rule
    second: Rule
    relation: Relation
    score: float
    basis: Basis

    @property
    def severity(self) -> Severity:
        return "warning" if self.score >= thresholds.WARNING_SCORE else "hint"


class _Question(NamedTuple):
    """A pair for the model, with the weight of the other evidence for each relation that it can have."""

    first: Rule
    second: Rule
    weights: dict[Relation, float]
    priority: float


class PairFinder:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = [rule for rule in rules if rule.terms]
        self._lexical_candidates = find_lexical_candidates(self._rules)
        similar = [
            pair for pair, overlap in self._lexical_candidates.items() if overlap >= thresholds.PARALLEL_TERM_OVERLAP
        ]
        self._contexts = ContextComparer(self._rules, similar)
        variants = {(rule.section, rule.term_sequence, rule.numbers) for rule in self._rules if not rule.is_update}
        self._template_counts = Counter((section, template) for section, template, _ in variants)

    def find_pairs_by_wording(self) -> list[RulePair]:
        pairs = (self._compare_wording(*pair) for pair in self._lexical_candidates)
        return [pair for pair in pairs if pair and pair.score >= thresholds.HINT_SCORE]

    def find_pairs_by_meaning(self, inference: Inference, decided: Sequence[RulePair]) -> list[RulePair]:
        """Return the pairs that the model finds, other than the warnings among `decided`."""
        rules = [rule for rule in self._rules if not (rule.statement.is_lead_in and not rule.is_directive)]
        if len(rules) < 2:
            return []
        candidates = find_semantic_candidates(rules, inference)
        for pair, overlap in self._lexical_candidates.items():
            if overlap >= thresholds.MIN_TERM_OVERLAP or signals.has_opposed_names(*pair):
                candidates.setdefault(pair, Proximity(overlap / 2, is_mutual=False))
        for found in decided:
            if found.severity == "warning":
                candidates.pop((found.first, found.second), None)
        questions = sorted(self._build_questions(candidates), key=lambda question: -question.priority)
        pair_count = thresholds.BASE_PAIR_COUNT + int(thresholds.PAIRS_PER_RULE * len(rules))
        return list(_answer_questions(questions[:pair_count], inference))

    def _compare_wording(self, first: Rule, second: Rule) -> RulePair | None:
        relation: Relation
        basis: Basis
        if is_identical(first, second):
            relation, basis = "duplicate", "identical"
            is_possible = signals.can_duplicate(first, second)
        elif conflict_basis := find_conflict_basis(first, second):
            relation, basis = "conflict", conflict_basis
            is_possible = signals.can_conflict(first, second) and not self._is_enumeration(first, second)
        else:
            return None
        context_weight = self._contexts.compute_weight(first, second) if is_possible else None
        if context_weight is None:
            return None
        score = thresholds.CERTAIN_SCORE + signals.compute_wording_weight(first, second, basis, context_weight)
        return RulePair(first, second, relation, score, basis)

    def _is_enumeration(self, *rules: Rule) -> bool:
        """Return whether a section lists several values in the wording of one of `rules`."""
        counts = (self._template_counts[rule.section, rule.term_sequence] for rule in rules)
        return max(counts) > _MAX_REPEATED_TEMPLATE_COUNT

    def _build_questions(self, candidates: Mapping[tuple[Rule, Rule], Proximity]) -> Iterator[_Question]:
        for (first, second), proximity in candidates.items():
            context_weight = self._contexts.compute_weight(first, second)
            if context_weight is None or is_identical(first, second) or self._is_enumeration(first, second):
                continue
            shared_weight = signals.scale_context_weight(first, second, context_weight)
            shared_weight += signals.compute_proximity_weight(first, second, proximity)
            weights: dict[Relation, float] = {}
            if signals.can_conflict(first, second):
                weights["conflict"] = shared_weight + signals.compute_conflict_weight(first, second, len(self._rules))
            if signals.can_duplicate(first, second):
                weights["duplicate"] = shared_weight + signals.compute_duplicate_weight(first, second, len(self._rules))
            best_weight = max(weights.values(), default=-math.inf)
            priority = (
                min(proximity.similarity, thresholds.MAX_SIMILARITY) + thresholds.PRIORITY_PER_WEIGHT * best_weight
            )
            if (
                priority >= thresholds.MIN_PRIORITY
                and best_weight + thresholds.MAX_MODEL_SCORE >= thresholds.HINT_SCORE
            ):
                yield _Question(first, second, weights, priority)


def _answer_questions(questions: list[_Question], inference: Inference) -> Iterator[RulePair]:
    """Score one direction of each pair, and the other only if the pair can still become a finding."""
    texts = [(question.first.model_input, question.second.model_input) for question in questions]
    forward_scores = inference.score_relations(texts)
    promising = [
        index
        for index, question in enumerate(questions)
        if max(_score_relations(question, [forward_scores[index]]).values()) >= thresholds.REVERSE_CHECK_SCORE
    ]
    reverse_scores = inference.score_relations([(texts[index][1], texts[index][0]) for index in promising])
    for index, reverse in zip(promising, reverse_scores, strict=True):
        question = questions[index]
        scores = _score_relations(question, [forward_scores[index], reverse])
        relation = max(scores, key=lambda name: scores[name])
        if scores[relation] >= thresholds.HINT_SCORE:
            yield RulePair(question.first, question.second, relation, scores[relation], "model")


def _score_relations(question: _Question, directions: list[RelationScores]) -> dict[Relation, float]:
    model_scores = {
        "conflict": _average_log_odds([scores.contradiction for scores in directions]),
        # Either copy can be deleted, so each must entail the other.
        "duplicate": _compute_model_score(min(scores.entailment for scores in directions)),
    }
    return {relation: model_scores[relation] + weight for relation, weight in question.weights.items()}


def _average_log_odds(probabilities: Sequence[float]) -> float:
    return sum(map(_compute_model_score, probabilities)) / len(probabilities)


def _compute_model_score(probability: float) -> float:
    return min(compute_log_odds(probability), thresholds.MAX_MODEL_SCORE)
