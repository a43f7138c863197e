"""Assigns an occurrence to the commitment that it repeats, or to a new one."""

import hashlib
from collections.abc import Iterator, Sequence

import msgspec

from threadkeeper.core.commitments import Commitment, Occurrence, normalize_text
from threadkeeper.core.findings import compute_short_id
from threadkeeper.core.threads import Exchange
from threadkeeper.detectors.commitments import thresholds
from threadkeeper.inference.engine import Inference


def link_occurrence(
    exchange: Exchange, occurrence: Occurrence, known: Sequence[Commitment], inference: Inference | None
) -> Commitment:
    """Return the commitment of `occurrence`, with that occurrence alone. It has the IDs of the one that it repeats."""
    created = _create_commitment(exchange, occurrence)
    peers = [commitment for commitment in known if commitment.speaker_key == created.speaker_key]
    local = [commitment for commitment in peers if commitment.project == created.project]
    current = next((item for item in local if occurrence.request_id in item.request_ids), None)
    if current and (len(current.occurrences) > 1 or current.state != "open"):
        return msgspec.structs.replace(current, occurrences=(occurrence,))
    others = [commitment for commitment in local if commitment is not current]
    if repeated := next(_find_repeated(created, others, inference), current):
        return msgspec.structs.replace(repeated, occurrences=(occurrence,))
    remote = [item for item in peers if item.project != created.project and item.state != "retracted"]
    if created.is_trusted and (relative := next(_find_repeated(created, remote, inference), None)):
        return msgspec.structs.replace(created, family_id=relative.family_id, finding_id=relative.finding_id)
    return created


def _create_commitment(exchange: Exchange, occurrence: Occurrence) -> Commitment:
    identity = f"{exchange.project}\0{occurrence.request_id}".encode(errors="replace")
    commitment_id = hashlib.blake2b(identity, digest_size=8).hexdigest()
    return Commitment(
        id=commitment_id,
        finding_id=compute_short_id("unpersisted-commitment", occurrence.request_id),
        family_id=commitment_id,
        project=exchange.project,
        principal=exchange.principal,
        is_trusted=exchange.is_trusted,
        occurrences=(occurrence,),
    )


def _find_repeated(new: Commitment, others: list[Commitment], inference: Inference | None) -> Iterator[Commitment]:
    """Yield the commitments among `others` that `new` repeats, the most certain first."""
    text = new.representative.claim_text
    normalized_text, message_id = normalize_text(text), new.citations[0].message_id
    for other in others:
        for occurrence in other.occurrences:
            if (
                occurrence.citations[0].message_id == message_id
                or normalize_text(occurrence.claim_text) == normalized_text
            ):
                yield other
    if inference is None or not others:
        return
    texts = [other.representative.claim_text for other in others]
    for index, similarity in inference.find_neighbors([text], texts, thresholds.NEIGHBOR_COUNT)[0]:
        if similarity >= thresholds.MIN_REPETITION_SIMILARITY and _is_repetition(
            new, others[index], similarity, inference
        ):
            yield others[index]


def _is_repetition(new: Commitment, other: Commitment, similarity: float, inference: Inference) -> bool:
    is_same_thread = new.thread_ids[0] in other.thread_ids
    if not is_same_thread and similarity < thresholds.OTHER_THREAD_SIMILARITY:
        return False
    first, second = new.representative.claim_text, other.representative.claim_text
    scores = inference.score_relations([(first, second), (second, first)])
    entailments = [score.entailment for score in scores]
    if new.project != other.project:
        return min(entailments) >= thresholds.SAME_FAMILY_ENTAILMENT
    if not is_same_thread:
        return min(entailments) >= thresholds.SAME_PROJECT_ENTAILMENT
    # Within a thread, a repetition is often elliptical.
    if max(score.contradiction for score in scores) >= thresholds.REPETITION_MAX_CONTRADICTION:
        return False
    return max(entailments) >= thresholds.SAME_THREAD_ENTAILMENT or similarity >= thresholds.SAME_THREAD_SIMILARITY
