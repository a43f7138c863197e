"""Decides with the model how much of a claim some candidate statements state."""

from collections.abc import Collection, Sequence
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


def score_groups(claim: str, groups: Sequence[Group], inference: Inference) -> list[Relation]:
    premises = [" ".join([group[0].contextual_text, *(item.text for item in group[1:])]) for group in groups]
    scores = inference.score_relations([pair for text in premises for pair in ((text, claim), (claim, text))])
    return [
        Relation(group, forward.entailment, backward.entailment, min(forward.contradiction, backward.contradiction))
        for group, forward, backward in zip(groups, scores[::2], scores[1::2], strict=True)
    ]


def match_claim(claim: str, groups: Sequence[Group], written: Collection[Statement], inference: Inference) -> Match:
    """Compare `claim` with each of `groups`. The agent wrote `written` in the claim's exchange, so less suffices.

    A remark in a chat carries reasons and emphasis that a rule omits, so the rule often fails to entail it. The
    converse entailment is then the better evidence, unless the remark coordinates two rules.
    """
    relations = score_groups(claim, groups, inference)
    if stating := next((item for item in relations if item.entailment >= thresholds.PERSISTED_ENTAILMENT), None):
        return Match("stated", stating.group)
    related = [item for item in relations if _is_related(item, is_written=item.group[0] in written)]
    best = max(related, key=lambda item: (item.group[0] in written, -len(item.group), item.agreement), default=None)
    if best is None:
        return Match("missing")
    is_written = best.group[0] in written
    if (is_written or best.converse >= thresholds.PARTIAL_CONVERSE) and _has_missing_part(
        claim, best, groups, inference
    ):
        return Match("partial", best.group)
    if is_written:
        return Match("stated", best.group)
    # The rule that resembles the news of a change has the old value.
    return Match("missing") if phrases.CHANGE_PATTERN.search(claim) else Match("similar", best.group)


def _is_related(relation: Relation, *, is_written: bool) -> bool:
    minimum = thresholds.WRITTEN_AGREEMENT if is_written else thresholds.SIMILAR_AGREEMENT
    return relation.agreement >= minimum and relation.contradiction < thresholds.SIMILAR_MAX_CONTRADICTION


def _has_missing_part(claim: str, relation: Relation, groups: Sequence[Group], inference: Inference) -> bool:
    parts = _split_parts(claim)
    if len(parts) <= len(_split_parts(relation.group[0].text)):
        return False
    singles = [group for group in groups if len(group) == 1]
    agreements = [max(item.agreement for item in score_groups(part, singles, inference)) for part in parts]
    return min(agreements) < thresholds.PART_AGREEMENT <= max(agreements)


def _split_parts(text: str) -> list[str]:
    """Return the parts of `text` that a word such as "and" coordinates."""
    return [part.strip() for part in phrases.COORDINATOR_PATTERN.split(text) if phrases.has_content(part)]
