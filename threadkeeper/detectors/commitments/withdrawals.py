"""Finds the user messages that may withdraw an earlier item. `retraction` decides what they withdraw."""

from threadkeeper.core.commitments import Commitment, Retraction
from threadkeeper.core.threads import Exchange
from threadkeeper.detectors.commitments import phrases, prose, thresholds
from threadkeeper.detectors.commitments.classification import PreviousExchangeFinder
from threadkeeper.inference.engine import Inference
from threadkeeper.inference.updates import score_updates


def find_worded_withdrawal(exchange: Exchange, find_previous: PreviousExchangeFinder) -> Retraction | None:
    """Return the passage whose wording may withdraw an earlier item."""
    text = _extract_opening(exchange)
    is_objection = phrases.is_objection(text, prose.join_replies(list(exchange.replies)))
    patterns = (phrases.RETRACTION_PATTERN, phrases.DISMISSAL_PATTERN, phrases.RECONSIDERATION_PATTERN)
    pattern = next((item for item in patterns if item.search(text)), None)
    passage = next(filter(pattern.search, prose.select_passages(text) or [text]), "") if pattern else ""
    if not (passage or is_objection):
        return None
    previous = find_previous(exchange)
    if pattern in (None, phrases.DISMISSAL_PATTERN) and _ends_with_question(previous):
        return None
    return _build_retraction(exchange, passage or text, previous, is_objection=is_objection)


def find_unworded_withdrawal(
    commitment: Commitment, exchange: Exchange, find_previous: PreviousExchangeFinder, inference: Inference
) -> Retraction | None:
    """Return the start of `exchange`, which directly follows `commitment`, if the model finds that it may end it."""
    text = next(iter(prose.select_passages(_extract_opening(exchange))), "")
    claim = commitment.representative.claim_text
    if not text or score_updates(inference, [(claim, text)])[0] < thresholds.DISPUTED_UPDATE:
        return None
    previous = find_previous(exchange)
    if _ends_with_question(previous):
        return None
    worded = find_worded_withdrawal(exchange, lambda _: previous)
    return _build_retraction(exchange, worded.text if worded else text, previous, is_objection=True)


def _extract_opening(exchange: Exchange) -> str:
    return prose.extract_request_text(exchange)[: thresholds.EDGE_LENGTH]


def _ends_with_question(exchange: Exchange | None) -> bool:
    """A message such as "no need" then answers that question."""
    return exchange is not None and any(reply.text.rstrip().endswith(("?", "？")) for reply in exchange.replies[-1:])


def _build_retraction(exchange: Exchange, text: str, previous: Exchange | None, *, is_objection: bool) -> Retraction:
    return Retraction(
        request_id=exchange.request.id,
        thread_id=exchange.thread_id,
        principal=exchange.principal,
        is_trusted=exchange.is_trusted,
        timestamp=exchange.request.timestamp,
        text=text,
        previous_request_id=previous.request.id if previous else None,
        is_objection=is_objection,
    )
