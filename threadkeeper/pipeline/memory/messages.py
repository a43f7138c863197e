"""Applies the write policy to whole messages. It admits some facts that are too uncertain for a finding."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from threadkeeper.core.commitments import Commitment
from threadkeeper.core.findings import build_evidence
from threadkeeper.core.notes import Note, Source
from threadkeeper.core.sentences import split_sentences
from threadkeeper.core.threads import Exchange
from threadkeeper.detectors.commitments import prose
from threadkeeper.detectors.commitments.phrases import RETRACTION_PATTERN, TEMPORARY_PATTERN
from threadkeeper.inference.engine import Inference
from threadkeeper.memory import phrases, thresholds
from threadkeeper.memory.blocks import compute_id
from threadkeeper.memory.markup import normalize_spacing
from threadkeeper.memory.update import build_note, has_user_words, is_joke, list_new_occurrences
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


class Candidate(NamedTuple):
    note: Note
    is_fact: bool
    """It becomes a note on its own. Any other candidate does so only if it contradicts a note."""


def read_requests(
    context: Context, snapshot: WorkspaceSnapshot, commitments: Sequence[Commitment], processed_ids: Collection[str]
) -> dict[str, str]:
    """Return by message ID the user's own words in the unprocessed occurrences, as far as the index has them."""
    occurrences = [item for commitment in commitments for item in list_new_occurrences(commitment, processed_ids)]
    thread_ids, request_ids = {item.thread_id for item in occurrences}, {item.request_id for item in occurrences}
    exchanges = context.index.read_exchanges([thread for thread in snapshot.threads if thread.id in thread_ids])
    return {
        exchange.request.id: normalize_spacing(prose.extract_request_text(exchange))
        for _, exchange in exchanges
        if exchange.request.id in request_ids
    }


def list_candidates(
    exchanges: Iterable[Exchange],
    commitments: Sequence[Commitment],
    processed_ids: Collection[str],
    inference: Inference,
) -> Iterator[Candidate]:
    """Yield the unprocessed messages among `exchanges` that the commitments did not turn into notes."""
    commitments_by_request = {request_id: item for item in commitments for request_id in item.request_ids}
    for exchange in exchanges:
        commitment = commitments_by_request.get(exchange.request.id)
        if exchange.request.id not in processed_ids and (
            candidate := _convert_commitment(commitment, exchange)
            if commitment
            else _extract_candidate(exchange, inference)
        ):
            yield candidate


def _convert_commitment(commitment: Commitment, exchange: Exchange) -> Candidate | None:
    occurrence = next(item for item in commitment.occurrences if item.request_id == exchange.request.id)
    request = normalize_spacing(prose.extract_request_text(exchange))
    is_current = commitment.is_trusted and commitment.state != "retracted"
    if not (is_current and has_user_words(occurrence)) or is_joke(occurrence, request):
        return None
    note = build_note(commitment, [occurrence], {occurrence.request_id: request})
    is_worded = phrases.states_fact(note.text) or phrases.states_obligation(note.text)
    return Candidate(note, is_worded and note.confidence >= thresholds.WORDED_CONFIDENCE)


def _extract_candidate(exchange: Exchange, inference: Inference) -> Candidate | None:
    """Return the passage of a short message that states a fact or announces a change.

    Classification has cached each passage's durability, so this normally runs no model.
    """
    text = exchange.request.text
    is_short = len(text) <= thresholds.MAX_CANDIDATE_MESSAGE_LENGTH
    if not (exchange.is_trusted and is_short and (phrases.announces_change(text) or phrases.states_fact(text))):
        return None
    text = prose.extract_request_text(exchange)
    if phrases.is_joke(text) or TEMPORARY_PATTERN.search(text) or RETRACTION_PATTERN.search(text):
        return None
    passages = prose.select_passages(text)
    for probability, passage in sorted(zip(inference.score_durability(passages), passages, strict=True), reverse=True):
        statement = " ".join(item.text for item in split_sentences(passage) if not phrases.is_question(item.text))
        is_fact = probability >= thresholds.FACT_DURABILITY and phrases.states_fact(statement)
        if is_fact or phrases.announces_change(statement):
            note = Note(
                id=compute_id("n", exchange.project, exchange.request.id),
                text=normalize_spacing(statement),
                project=exchange.project,
                principal=exchange.principal,
                kind=phrases.classify_kind(statement),
                confidence=thresholds.NOTE_CONFIDENCE,
                sources=(cite_request(exchange, passage),),
            )
            return Candidate(note, is_fact)
    return None


def cite_request(exchange: Exchange, text: str) -> Source:
    request = exchange.request
    return Source(
        path=exchange.path,
        line=request.line,
        quote=normalize_spacing(build_evidence(exchange.path, request.line, text).quote),
        timestamp=round(request.timestamp, 3),
        thread_id=exchange.thread_id,
        message_id=request.id,
    )
