"""Asks the model whether a later message ends an earlier item."""

from collections.abc import Iterable, Sequence

from threadkeeper.inference.engine import Inference
from threadkeeper.inference.passages import format_update_input

_CONTROL_ITEM = "The ferns on the balcony only get rainwater."
_MIN_CONTROLLED_SCORE = 0.3


def score_updates(inference: Inference, pairs: Iterable[tuple[str, str]]) -> list[float]:
    """Return for each (item, next message) the probability that the message withdraws or replaces the item."""
    scores = inference.score_relations([(item, format_update_input(message)) for item, message in pairs])
    return [score.contradiction for score in scores]


def score_distant_updates(inference: Inference, pairs: Sequence[tuple[str, str]]) -> list[float]:
    """Return the scores of `score_updates` for messages that do not directly follow their items.

    A message such as "never mind" ends any item that precedes it, which its score with an unrelated item shows.
    """
    scores = score_updates(inference, pairs)
    messages = [message for (_, message), score in zip(pairs, scores, strict=True) if score >= _MIN_CONTROLLED_SCORE]
    controls = dict(zip(messages, score_updates(inference, [(_CONTROL_ITEM, text) for text in messages]), strict=True))
    return [min(score, 1 - controls.get(message, 0.0)) for (_, message), score in zip(pairs, scores, strict=True)]
