"""Applies the write policy to whole messages. It admits some facts that are too uncertain for a finding."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from threadkeeper.core.commitments import Commitment
from threadkeeper.core.findings import build_evidence
from threadkeeper.core.notes import Note, Source
from threadkeeper.core.sentences import split_sentences
from threadkeeper.core.threads import Exchange
from threadkeeper.detectors.commitments import prose
from threadkeeper.detectors.commitments.phrases import RETRACTION_PATTERN, TEMPORARY_PATTERN
from threadkeeper.inference.engine import Inference
from threadkeeper.inference.passages import is_short_reply
from threadkeeper.memory import phrases, thresholds
from threadkeeper.memory.blocks import compute_id
from threadkeeper.memory.markup import normalize_spacing
from threadkeeper.memory.update import Request, build_note, has_user_words, is_joke, list_new_occurrences
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


class Candidate(NamedTuple):
    note: Note
    is_fact: bool
    """It becomes a note on its own. Any other candidate does so only if it contradicts a note."""


def list_included_commitments(context: Context, project: str) -> list[Commitment]:
    """Return the project's commitments without their occurrences in excluded threads. Load the threads first."""
    return [
        replace(commitment, occurrences=occurrences)
        for commitment in context.commitments.list_commitments(project)
        if (
            occurrences := tuple(
                item for item in commitment.occurrences if item.thread_id not in context.excluded_thread_ids
            )
        )
    ]


def read_requests(
    context: Context, snapshot: WorkspaceSnapshot, commitments: Sequence[Commitment], processed_ids: Collection[str]
) -> dict[str, Request]:
    """Return by message ID the user's own words in the unprocessed occurrences, as far as the index has them."""
    occurrences = [item for commitment in commitments for item in list_new_occurrences(commitment, processed_ids)]
    thread_ids, request_ids = {item.thread_id for item in occurrences}, {item.request_id for item in occurrences}
    exchanges = context.index.read_exchanges([thread for thread in snapshot.threads if thread.id in thread_ids])
    return {
        exchange.request.id: _read_request(exchange) for _, exchange in exchanges if exchange.request.id in request_ids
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


def _read_request(exchange: Exchange) -> Request:
    reply = prose.join_replies(prose.select_replies(exchange))
    return Request(normalize_spacing(prose.extract_request_text(exchange)), reply if is_short_reply(reply) else "")


def _is_remark(exchange: Exchange, request: Request) -> bool:
    """A message that only informs the agent gets a short reply, and no file is written for it."""
    is_short = len(request.text) <= thresholds.MAX_QUOTED_MESSAGE_LENGTH
    return bool(is_short and request.reply and not exchange.writes and not phrases.is_task(request.text))


def _convert_commitment(commitment: Commitment, exchange: Exchange) -> Candidate | None:
    occurrence = next(item for item in commitment.occurrences if item.request_id == exchange.request.id)
    request = _read_request(exchange)
    is_current = commitment.is_trusted and commitment.state != "retracted"
    if not (is_current and has_user_words(occurrence)) or is_joke(occurrence, request):
        return None
    note = build_note(commitment, [occurrence], {occurrence.request_id: request})
    is_worded = phrases.states_fact(note.text) or phrases.states_obligation(note.text)
    is_remark = _is_remark(exchange, request) and (
        is_worded or phrases.is_declarative(request.text) or phrases.states_change(request.text)
    )
    is_fact = is_remark or (
        is_worded and note.confidence >= thresholds.WORDED_CONFIDENCE and not phrases.is_task(note.text)
    )
    return Candidate(note, is_fact and not phrases.is_question(note.text))


def _extract_candidate(exchange: Exchange, inference: Inference) -> Candidate | None:
    """Return the passage of a short message that states a fact or may announce a change.

    Classification has cached each passage's durability, so this normally runs no model.
    """
    if not exchange.is_trusted or len(exchange.request.text) > thresholds.MAX_CANDIDATE_MESSAGE_LENGTH:
        return None
    request, text = _read_request(exchange), prose.extract_request_text(exchange)
    is_remark = _is_remark(exchange, request)
    if not (is_remark or phrases.announces_change(text) or phrases.states_fact(text)):
        return None
    if phrases.is_joke(*request) or TEMPORARY_PATTERN.search(text) or RETRACTION_PATTERN.search(text):
        return None
    passages = prose.select_passages(text)
    for probability, passage in sorted(zip(inference.score_durability(passages), passages, strict=True), reverse=True):
        statement = " ".join(item.text for item in split_sentences(passage) if not phrases.is_question(item.text))
        is_fact = _is_fact(statement, probability, is_remark=is_remark)
        may_contradict = is_remark and statement and probability >= thresholds.CANDIDATE_DURABILITY
        if is_fact or may_contradict or phrases.announces_change(statement):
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


def _is_fact(statement: str, probability: float, *, is_remark: bool) -> bool:
    """The model misses plain facts and rules without a marker, so a remark's wording lowers the threshold."""
    is_described = phrases.states_fact(statement)
    if not is_remark:
        return is_described and probability >= thresholds.FACT_DURABILITY
    if phrases.has_personal_topic(statement) or phrases.STANDING_PATTERN.search(statement):
        return True
    tests = (phrases.states_obligation, phrases.is_declarative, phrases.states_change)
    is_stated = is_described or any(test(statement) for test in tests)
    return bool(statement) and probability >= (
        thresholds.REMARK_DURABILITY if is_stated else thresholds.FACT_DURABILITY
    )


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
