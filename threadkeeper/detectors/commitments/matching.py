"""Decides with the model how much of a claim some candidate statements state."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from threadkeeper.core.instructions import Statement
from threadkeeper.detectors.commitments import phrases, thresholds
from threadkeeper.inference.engine import Inference

type Coverage = Literal["stated", "similar", "partial", "missing"]
"""`similar`: a statement probably says the same. `partial`: it says one of the claim's coordinated parts."""
type Group = tuple[Statement, ...]


class Match(NamedTuple):
    coverage: Coverage
    statements: Group = ()


class Relation(NamedTuple):
    """How a group of statements relates to a claim."""

    group: Group
    entailment: float
    converse: float
    """The probability that the claim entails the group."""
    contradiction: float
    """The lower probability of the two directions."""

    @property
    def agreement(self) -> float:
        return self.entailment + self.converse


def score_groups(claim: str, groups: Collection[Group], inference: Inference) -> list[Relation]:
    premises = [" ".join([group[0].contextual_text, *(item.text for item in group[1:])]) for group in groups]
    scores = inference.score_relations([pair for text in premises for pair in ((text, claim), (claim, text))])
    return [
        Relation(group, forward.entailment, backward.entailment, min(forward.contradiction, backward.contradiction))
        for group, forward, backward in zip(groups, scores[::2], scores[1::2], strict=True)
    ]


def match_claim(
    claim: str, similarities: Mapping[Group, float], written: Collection[Statement], inference: Inference
) -> Match:
    """Compare `claim` with each key of `similarities`. Less suffices for the statements `written` in its exchange.

    A remark in a chat carries reasons and emphasis that a rule omits, so the rule often fails to entail it. The
    converse entailment is then the better evidence, unless the remark coordinates two rules.
    """
    related = [
        relation
        for relation in score_groups(claim, similarities, inference)
        if _is_related(relation, similarities[relation.group], is_written=relation.group[0] in written)
    ]
    # The rule that resembles the news of a change usually has the old value.
    is_change = phrases.CHANGE_PATTERN.search(claim) is not None
    minimum = thresholds.CHANGE_ENTAILMENT if is_change else thresholds.PERSISTED_ENTAILMENT
    for item in related:
        # `stated` closes a commitment without a hint, so an entailment alone must be near certain.
        is_similar = similarities[item.group] >= thresholds.STATED_SIMILARITY or item.group[0] in written
        if item.entailment >= (minimum if is_similar else thresholds.CHANGE_ENTAILMENT):
            return Match("stated", item.group)
    singles = (item for item in related if len(item.group) == 1)
    best = max(singles, key=lambda item: (item.group[0] in written, item.agreement), default=None)
    if best is None:
        return Match("missing")
    is_written = best.group[0] in written
    is_narrower = all(item.entailment < thresholds.SIMILAR_ENTAILMENT for item in related)
    can_be_partial = is_written or (is_narrower and best.converse >= thresholds.PARTIAL_CONVERSE)
    if can_be_partial and _has_missing_part(claim, best, similarities, inference):
        return Match("partial", best.group)
    if is_written:
        return Match("stated", best.group)
    return Match("missing") if is_change else Match("similar", best.group)


def _is_related(relation: Relation, similarity: float, *, is_written: bool) -> bool:
    if relation.contradiction >= thresholds.SIMILAR_MAX_CONTRADICTION:
        return False
    if is_written:
        return relation.agreement >= thresholds.WRITTEN_AGREEMENT or similarity >= thresholds.WRITTEN_SIMILARITY
    # The entailment model is erratic on texts of different subjects, which the embeddings tell apart.
    if similarity < thresholds.MIN_SIMILARITY:
        return relation.agreement >= thresholds.CERTAIN_AGREEMENT
    support = relation.agreement + thresholds.SIMILARITY_WEIGHT * similarity
    return relation.agreement >= thresholds.SIMILAR_AGREEMENT and support >= thresholds.SIMILAR_SUPPORT


def _has_missing_part(claim: str, relation: Relation, groups: Iterable[Group], inference: Inference) -> bool:
    parts = _split_parts(claim)
    if len(parts) <= len(_split_parts(relation.group[0].text)):
        return False
    singles = [group for group in groups if len(group) == 1]
    agreements = [max(item.agreement for item in score_groups(part, singles, inference)) for part in parts]
    return min(agreements) < thresholds.PART_AGREEMENT <= max(agreements)


def _split_parts(text: str) -> list[str]:
    """Return the parts of `text` that a word such as "and" coordinates."""
    return [part.strip() for part in phrases.COORDINATOR_PATTERN.split(text) if phrases.has_content(part)]
