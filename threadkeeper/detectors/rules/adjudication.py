"""Lets the Anthropic back end decide the pairs whose local score is uncertain."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from threadkeeper.detectors.rules import thresholds
from threadkeeper.detectors.rules.pairs import RulePair

if TYPE_CHECKING:
    from threadkeeper.inference.adjudication.adjudicator import Adjudicator


def adjudicate_pairs(pairs: Sequence[RulePair], adjudicator: Adjudicator) -> tuple[list[RulePair], bool]:
    """Return the pairs that stand, and whether each request was answered. An unanswered pair keeps its score."""
    ranking = sorted(pairs, key=lambda pair: -pair.score)
    results = [pair for pair in ranking if pair.score >= thresholds.ADJUDICATION_SCORE]
    uncertain = ranking[len(results) :]
    is_complete = True
    for pair in uncertain[: thresholds.MAX_ADJUDICATION_COUNT]:
        verdict = adjudicator.judge_rule_pair(
            pair.first.statement.contextual_text, pair.second.statement.contextual_text
        )
        if verdict is None:
            results.append(pair)
            is_complete = False
        elif verdict.relation == pair.relation:
            results.append(pair._replace(score=thresholds.ADJUDICATION_SCORE))
    return results + uncertain[thresholds.MAX_ADJUDICATION_COUNT :], is_complete
