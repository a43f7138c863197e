"""The write policy, and the step that turns commitments into notes. It needs no model."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from threadkeeper.core.commitments import Citation, Commitment, Occurrence
from threadkeeper.core.notes import Note, Source
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.sentences import split_sentences
from threadkeeper.memory import phrases, thresholds
from threadkeeper.memory.blocks import compute_id
from threadkeeper.memory.files import NoteFile
from threadkeeper.memory.markup import normalize_spacing


class Request(NamedTuple):
    """The user's own words in a message, and the agent's reply if it is short."""

    text: str = ""
    reply: str = ""


def has_user_words(occurrence: Occurrence) -> bool:
    """A promise counts only as the answer to the user's feedback: assistant text alone never becomes a note."""
    text = " ".join(occurrence.sentences)
    return bool(text) and (occurrence.kind == "instruction" or phrases.FEEDBACK_PATTERN.search(text) is not None)


def list_new_occurrences(commitment: Commitment, processed_ids: Collection[str]) -> list[Occurrence]:
    """Return the unprocessed occurrences of `commitment`, if the write policy admits it."""
    occurrences = list(filter(has_user_words, commitment.occurrences))
    is_admitted = len(occurrences) > 1 or any(map(_is_confident, occurrences))
    if not (is_admitted and commitment.is_trusted):
        return []
    return [occurrence for occurrence in occurrences if occurrence.request_id not in processed_ids]


def _is_confident(occurrence: Occurrence) -> bool:
    is_task = occurrence.kind == "instruction" and all(map(phrases.is_task, occurrence.sentences))
    return occurrence.confidence >= (thresholds.TASK_CONFIDENCE if is_task else thresholds.NOTE_CONFIDENCE)


def update_notes(
    file: NoteFile, commitments: Iterable[Commitment], processed_ids: Collection[str], requests: Mapping[str, Request]
) -> Iterator[str]:
    """Add the new occurrences of `commitments` to `file`, and yield the ID of each processed message.

    `requests` holds the whole messages by ID. A commitment can lack the sentence that marks it as a joke.
    """
    note_ids = {commitment_id: note.id for note in file.notes.values() for commitment_id in note.commitment_ids}
    for commitment in sorted(commitments, key=lambda commitment: commitment.occurrences[0].timestamp):
        occurrences = list_new_occurrences(commitment, processed_ids)
        yield from (occurrence.request_id for occurrence in occurrences)
        occurrences = [item for item in occurrences if not is_joke(item, requests.get(item.request_id, Request()))]
        note = file.notes.get(note_ids.get(commitment.id, ""))
        if note is None and any(request_id in processed_ids for request_id in commitment.request_ids):
            # The user deleted the note. Only saying it again afterwards creates a new one.
            occurrences = [occurrence for occurrence in occurrences if occurrence.timestamp > file.modified_at]
        if occurrences:
            new_note = build_note(commitment, occurrences, requests)
            note = note or file.notes.get(new_note.id)
            file.save_note(confirm_note(note, new_note) if note else new_note)


def build_note(commitment: Commitment, occurrences: list[Occurrence], requests: Mapping[str, Request]) -> Note:
    """The note quotes the agent's promise too, unless the user's own words state the rule."""
    occurrence = replace(commitment, occurrences=tuple(occurrences)).representative
    user_text = " ".join(occurrence.sentences)
    is_complaint = phrases.FEEDBACK_PATTERN.search(user_text) and not phrases.RULE_PATTERN.search(user_text)
    text = occurrence.rule or (occurrence.quoted_text if occurrence.kind == "promise" or is_complaint else user_text)
    request = requests.get(occurrence.request_id, Request()).text
    if text == user_text and len(request) <= thresholds.MAX_QUOTED_MESSAGE_LENGTH and phrases.reports_change(request):
        # One sentence often ends the old value, and another one names the new value.
        sentences = (item.text for item in split_sentences(request))
        text = (
            " ".join(
                item for item in sentences if item in text or not (phrases.is_task(item) or phrases.is_question(item))
            )
            or text
        )
    return Note(
        id=compute_id("n", commitment.project, occurrences[0].request_id),
        text=normalize_spacing(redact_secrets(text)),
        project=commitment.project,
        principal=commitment.principal,
        kind=phrases.classify_kind(user_text),
        confidence=max(item.confidence for item in occurrences),
        sources=merge_sources(_build_source(citation, requests) for item in occurrences for citation in item.citations),
        commitment_ids=(commitment.id,),
    )


def confirm_note(note: Note, repetition: Note) -> Note:
    """Return `note` with the sources of `repetition`. A later mention reactivates it."""
    if repetition.last_said_at > note.last_said_at and repetition.state == "active":
        note = replace(note, state="active", reason="", replaced_by="")
    return replace(
        note,
        sources=merge_sources((*note.sources, *repetition.sources)),
        confidence=max(note.confidence, repetition.confidence),
        commitment_ids=tuple(dict.fromkeys((*note.commitment_ids, *repetition.commitment_ids))),
        directories=tuple(sorted({*note.directories, *repetition.directories})),
        is_profiled=note.is_profiled or repetition.is_profiled,
    )


def merge_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    """Return one source for each message, oldest first."""
    by_message: dict[object, Source] = {}
    for source in sources:
        by_message.setdefault(source.message_id or source, source)
    return tuple(sorted(by_message.values(), key=lambda source: source.timestamp))


def is_joke(occurrence: Occurrence, request: Request) -> bool:
    """In a long message, a joke can be about something else."""
    is_short = 0 < len(request.text) <= thresholds.MAX_QUOTED_MESSAGE_LENGTH
    texts = request if is_short else (" ".join(occurrence.sentences),)
    return not occurrence.is_save_claimed and phrases.is_joke(*texts)


def _build_source(citation: Citation, requests: Mapping[str, Request]) -> Source:
    request = requests.get(citation.message_id, Request()).text
    return Source(
        path=citation.path,
        line=citation.line,
        quote=request
        if 0 < len(request) <= thresholds.MAX_QUOTED_MESSAGE_LENGTH
        else normalize_spacing(citation.quote),
        timestamp=round(citation.timestamp, 3),
        thread_id=citation.thread_id,
        message_id=citation.message_id,
        role=citation.role,
    )
