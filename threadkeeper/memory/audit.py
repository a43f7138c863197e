"""The step that tests notes against each other, against later messages and against their sources."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from threadkeeper.core.commitments import normalize_text
from threadkeeper.core.formatting import Text
from threadkeeper.core.notes import Note, NoteState, Source
from threadkeeper.core.sentences import split_sentences
from threadkeeper.inference.engine import Inference
from threadkeeper.memory import phrases, thresholds
from threadkeeper.memory.files import NoteFile
from threadkeeper.memory.relations import NoteComparer

REASONS = {
    "replaced": Text("a later note contradicts it", "后来的笔记与它矛盾"),
    "retracted": Text("the user withdrew it", "用户已收回"),
    "abandoned": Text("the conversation was rewound to before it", "对话已回退到它之前"),
    "rule-deleted": Text(
        "it was saved in an instruction file, which no longer states it", "它曾写入指令文件，但文件里已经没有了"
    ),
    "rule-conflict": Text("a rule that may be newer contradicts it", "一条可能更新的规则与它矛盾"),
    "unsupported": Text("its sources do not state it", "来源里没有这样说"),
    "time-bound": Text(
        "it is a goal or has a time limit, and was not confirmed lately", "它是目标或有时限，最近没有再确认"
    ),
}
"""Explains each value of `Note.reason`."""
_SAME_CAUSE = ("replaced", "retracted")
"""The commitment detector retracts what a later commitment contradicts."""


def record_verdict(
    file: NoteFile, note_id: str, state: NoteState, reason: str, replaced_by: str = "", source: Source | None = None
) -> None:
    """Set the state of a current note, unless the user has reactivated it after the same verdict."""
    note = file.notes[note_id]
    is_repeated = (note.reason, note.replaced_by) == (reason, replaced_by) or (note.reason, reason) == _SAME_CAUSE
    if note.state not in ("superseded", state) and not is_repeated:
        sources = (*note.sources, source) if source else note.sources
        file.save_note(replace(note, state=state, reason=reason, replaced_by=replaced_by, sources=sources))


def supersede_notes(file: NoteFile, comparer: NoteComparer, notes: Sequence[Note]) -> None:
    """Supersede each of `notes` that a later one contradicts. For a retracted one, record that replacement."""
    for pair in comparer.find_replacements(notes, [note for note in notes if note.state != "superseded"]):
        older = file.notes[pair.older.id]
        if is_unreplaced(older):
            file.save_note(replace(older, reason="replaced", replaced_by=pair.newer.id))
        else:
            record_verdict(file, older.id, "superseded", "replaced", pair.newer.id)


def is_unreplaced(note: Note) -> bool:
    return (note.state, note.reason) == ("superseded", "retracted")


def adopt_changes(file: NoteFile, comparer: NoteComparer, candidates: Sequence[Note]) -> Iterator[Note]:
    """Add each of `candidates` that contradicts an earlier note in its place, and yield it.

    `candidates` are later messages that the write policy did not admit on their own.
    """
    for pair in comparer.find_replacements(file.list_current_notes(), candidates):
        note = replace(pair.newer, kind=pair.older.kind)
        if note.id not in file.notes:
            file.save_note(note)
            yield note
        record_verdict(file, pair.older.id, "superseded", "replaced", note.id)


def flag_unsupported_notes(file: NoteFile, inference: Inference) -> None:
    """Flag each note that neither quotes its sources nor follows from them. The user's own wording needs no source."""
    for note in file.list_current_notes():
        claim, quotes = phrases.remove_frame(note.text), [source.quote for source in note.sources]
        quoted_text = normalize_text(" ".join(quotes))
        if note.is_edited or any(normalize_text(sentence.text) in quoted_text for sentence in split_sentences(claim)):
            continue
        scores = inference.score_relations([(quote, claim) for quote in (*quotes, " ".join(quotes)) if quote])
        if all(score.entailment < thresholds.SUPPORT_ENTAILMENT for score in scores):
            record_verdict(file, note.id, "review", "unsupported")


def flag_time_bound_notes(file: NoteFile, comparer: NoteComparer, now: float) -> None:
    """Flag goals and notes with a time limit once per period, counted from their last mention or review."""
    for note in file.list_current_notes():
        is_time_bound = phrases.TIME_BOUND_PATTERN.search(note.text) is not None
        period = thresholds.TIME_BOUND_REVIEW_SECONDS if is_time_bound else thresholds.GOAL_REVIEW_SECONDS
        is_due = now - max(comparer.get_time(note), note.reviewed_at) > period
        if note.state == "active" and is_due and (is_time_bound or note.kind == "goal"):
            file.save_note(replace(note, state="review", reason="time-bound", reviewed_at=int(now)))
