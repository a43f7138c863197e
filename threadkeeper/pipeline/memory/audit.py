"""Audits notes against what became of their commitments: retractions, rewinds and instruction files."""

from collections.abc import Sequence

from msgspec.structs import replace

from threadkeeper.core.commitments import Assessment, Commitment
from threadkeeper.core.notes import Note, Source
from threadkeeper.memory import thresholds
from threadkeeper.memory.audit import record_verdict
from threadkeeper.memory.files import NoteFile
from threadkeeper.pipeline.commitments import assess_commitments
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.messages import cite_request
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


def audit_against_commitments(
    context: Context, snapshot: WorkspaceSnapshot, file: NoteFile, commitments: Sequence[Commitment]
) -> None:
    """Apply to each note what has become of its messages and commitments."""
    commitments_by_id = {commitment.id: commitment for commitment in commitments}
    assessments = {item.commitment_id: item for item in assess_commitments(context, snapshot)}
    abandoned_ids = context.index.get_abandoned_message_ids(snapshot.threads)
    for note in file.list_current_notes():
        own = [commitments_by_id[key] for key in note.commitment_ids if key in commitments_by_id]
        latest = max(own, key=lambda commitment: commitment.last_said_at, default=None)
        if latest and latest.principal != note.principal:
            file.save_note(replace(note, principal=latest.principal))
        if note.is_edited:
            continue
        if note.mentions and all(source.message_id in abandoned_ids for source in note.mentions):
            record_verdict(file, note.id, "superseded", "abandoned")
        elif latest and latest.state == "retracted":
            source = _find_retraction(context, snapshot, latest)
            record_verdict(file, note.id, "superseded", "retracted", source=source)
        elif latest and (assessment := assessments.get(latest.id)):
            _audit_against_rules(file, note, assessment)


def _audit_against_rules(file: NoteFile, note: Note, assessment: Assessment) -> None:
    if assessment.state == "persisted" and assessment.stating_rule is None:
        record_verdict(file, note.id, "superseded", "rule-deleted")
    elif assessment.contradicting_rule and not assessment.is_rule_older:
        record_verdict(file, note.id, "review", "rule-conflict")
    elif (note.state, note.reason) == ("review", "rule-conflict"):
        file.save_note(replace(file.notes[note.id], state="active", reason=""))


def _find_retraction(context: Context, snapshot: WorkspaceSnapshot, commitment: Commitment) -> Source | None:
    """Return the message of the same principal that directly follows `commitment`, else the most similar later one."""
    later = [
        item
        for item in context.commitments.list_retractions(snapshot.project)
        if item.timestamp >= commitment.last_said_at and item.principal == commitment.principal and item.is_trusted
    ]
    found = [item for item in later if item.previous_request_id == commitment.request_ids[-1]]
    if not found and context.inference:
        (neighbors,) = context.inference.find_neighbors([commitment.text], [item.text for item in later], 1)
        found = [later[index] for index, similarity in neighbors if similarity >= thresholds.MIN_SIMILARITY]
    for retraction in found:
        threads = [thread for thread in snapshot.threads if thread.id == retraction.thread_id]
        for _, exchange in context.index.read_exchanges(threads):
            if exchange.request.id == retraction.request_id:
                return replace(cite_request(exchange, retraction.text), role="retraction")
    return None
