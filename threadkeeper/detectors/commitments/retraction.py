"""Decides whether a later message withdraws or replaces a commitment."""

from collections.abc import Sequence

from threadkeeper.core.commitments import Commitment, Retraction
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.detectors.commitments import phrases, thresholds
from threadkeeper.detectors.rules.terms import collect_terms
from threadkeeper.inference.engine import Inference
from threadkeeper.inference.updates import score_distant_updates, score_updates
from threadkeeper.memory.phrases import is_joke, starts_with_rule


def is_retracted(
    commitment: Commitment,
    commitments: Sequence[Commitment],
    retractions: Sequence[Retraction],
    inference: Inference | None,
) -> bool:
    """Return whether one of `retractions`, or a later one of the project's `commitments`, ends `commitment`."""
    last = commitment.occurrences[-1]
    later = [item for item in retractions if _can_retract(item, commitment) and not _is_own_joke(item, commitments)]
    adjacent = [item.text for item in later if item.previous_request_id == last.request_id]
    if any(map(phrases.is_withdrawal, adjacent)):
        return True
    claim = commitment.representative.claim_text
    if any(_names_subject(item.text, claim) for item in later if item.thread_id == last.thread_id):
        return True
    if inference is None:
        return False
    if max(score_updates(inference, [(claim, text) for text in adjacent]), default=0) >= thresholds.ADJACENT_UPDATE:
        return True
    withdrawals = [item.text for item in later if phrases.RETRACTION_PATTERN.search(item.text)]
    if _find_similar_texts(claim, withdrawals, thresholds.RETRACTION_SIMILARITY, inference):
        return True
    replacements = [
        *withdrawals,
        *(item.text for item in later if item.thread_id == last.thread_id),
        *(other.representative.claim_text for other in commitments if _can_replace(other, commitment)),
    ]
    similar = _find_similar_texts(claim, replacements, thresholds.MIN_UPDATE_SIMILARITY, inference)
    scores = score_distant_updates(inference, [(claim, text) for text in similar])
    return max(scores, default=0) >= thresholds.DISTANT_UPDATE


def _is_own_joke(retraction: Retraction, commitments: Sequence[Commitment]) -> bool:
    """In "Always do X. Just kidding.", the user withdraws that message and not an earlier one."""
    is_stored = any(retraction.request_id in item.request_ids for item in commitments)
    return is_joke(retraction.text) and (is_stored or starts_with_rule(retraction.text))


def is_disputed(commitment: Commitment, retractions: Sequence[Retraction]) -> bool:
    """Return whether the user objected directly after they last said `commitment`."""
    request_id = commitment.occurrences[-1].request_id
    return any(
        item.is_objection and item.previous_request_id == request_id and _can_retract(item, commitment)
        for item in retractions
    )


def _names_subject(text: str, claim: str) -> bool:
    """Return whether `text` withdraws `claim` by name, as "forget the tabs thing" does."""
    match = phrases.RETRACTION_PATTERN.search(text)
    subject = collect_terms(phrases.WITHDRAWAL_WORD_PATTERN.sub(",", match[0])) if match else frozenset()
    return bool(subject) and 2 * len(subject & collect_terms(claim)) >= len(subject)


def _can_retract(retraction: Retraction, commitment: Commitment) -> bool:
    return (
        retraction.principal == commitment.principal
        and retraction.timestamp >= commitment.last_said_at
        and retraction.request_id not in commitment.request_ids
        and (
            retraction.thread_id in commitment.thread_ids
            or (retraction.is_trusted and commitment.is_trusted and commitment.principal != UNKNOWN_PRINCIPAL)
        )
    )


def _can_replace(other: Commitment, commitment: Commitment) -> bool:
    return (
        other.speaker_key == commitment.speaker_key
        and other.last_said_at > commitment.last_said_at
        and other.confidence >= thresholds.WARNING_CONFIDENCE
        and other.state != "retracted"
    )


def _find_similar_texts(claim: str, texts: list[str], min_similarity: float, inference: Inference) -> list[str]:
    neighbors = inference.find_neighbors([claim], texts, thresholds.NEIGHBOR_COUNT)[0]
    return [texts[index] for index, similarity in neighbors if similarity >= min_similarity]
