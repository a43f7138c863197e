"""Erases one item from everything that threadkeeper stores. It is not journaled, because the journal would keep it."""

import json
from collections.abc import Iterator

import msgspec

from threadkeeper.actions.changes import load_steps, lock_journal
from threadkeeper.actions.memory.steps import NotesStep
from threadkeeper.actions.steps import Step, encode_steps
from threadkeeper.core.atomic_files import write_file_atomically
from threadkeeper.core.commitments import Commitment, normalize_text
from threadkeeper.core.notes import Note
from threadkeeper.core.paths import get_report_path
from threadkeeper.memory.blocks import BlockChange
from threadkeeper.memory.files import PROFILE, NoteFile, read_backups
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.index import open_note_index
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.storage.api_usage import AnswerCache
from threadkeeper.storage.index.erasure import delete_events, find_events
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.storage.journal import JournalEntry

PLACEHOLDER = "[deleted]"
MIN_SEARCHED_TEXT_BYTES = 10
"""A shorter text also occurs by chance, so it is erased only where its IDs lead."""


class Deletion:
    """The item that `note` states: its notes and profile entries in every project, and its commitments."""

    def __init__(self, context: Context, note: Note) -> None:
        self._context = context
        self._project = note.project
        self._speaker_key = note.speaker_key
        self._projects = {note.project, PROFILE, *context.memory_state.get_audit_times()}
        self._ids: set[str] = set()
        self._wordings: set[str] = set()
        self._message_ids: set[str] = set()
        self._texts: set[str] = set()
        self.notes: list[Note] = []
        self.commitments: list[Commitment] = []
        self._add_note(note)
        self._collect_related_items()

    def list_lost_changes(self) -> list[JournalEntry]:
        """Return the changes whose copy of a file holds the item. They are removed, and `undo` cannot revert them."""
        return [entry for entry, steps in self._erase_steps() if steps is None]

    def erase_item(self) -> None:
        """The notes go last, so that the command can be repeated after an interruption."""
        context = self._context
        self._erase_messages()
        with lock_journal():
            context.commitments.set_state([commitment.id for commitment in self.commitments], "forgotten")
            for entry, steps in list(self._erase_steps()):
                if steps is None:
                    context.journal.delete_entry(entry.id)
                else:
                    context.journal.update_entry(entry, encode_steps(steps))
            context.journal.connection.truncate_log()
            self._erase_caches()
            for file in self._read_files():
                self._erase_notes(file)
        if index := open_note_index(context):
            index.connection.truncate_log()

    def _read_files(self) -> list[NoteFile]:
        backups = [file for project in self._projects for file in read_backups(project)]
        return [*backups, *map(NoteFile, sorted(self._projects, key=lambda project: project == self._project))]

    def _collect_related_items(self) -> None:
        stored = [note for file in self._read_files() for note in file.notes.values()]
        notes = [*stored, *self._read_journaled_notes()]
        commitments = [
            item for item in self._context.commitments.list_commitments() if item.principal == self._speaker_key[0]
        ]
        while True:
            new_notes = [note for note in notes if self._matches_note(note) and note not in self.notes]
            new_commitments = [
                item for item in filter(self._matches_commitment, commitments) if item not in self.commitments
            ]
            if not (new_notes or new_commitments):
                break
            for note in new_notes:
                self._add_note(note)
            for commitment in new_commitments:
                self._add_commitment(commitment)
        self.notes = list(filter(self._matches_note, stored))

    def _read_journaled_notes(self) -> Iterator[Note]:
        """Yield earlier wordings, and the notes and entries that have since been merged or removed."""
        entries = self._context.journal.list_entries()
        for step in (step for entry in entries for step in load_steps(self._context, entry)):
            if isinstance(step, NotesStep):
                yield from step.parse_notes()

    def _matches_note(self, note: Note) -> bool:
        is_same_text = note.speaker_key == self._speaker_key and normalize_text(note.text) in self._wordings
        return is_same_text or not self._ids.isdisjoint((note.id, *note.note_ids, *note.commitment_ids))

    def _matches_commitment(self, commitment: Commitment) -> bool:
        is_same_text = normalize_text(commitment.text) in self._wordings and (
            len(self._speaker_key) == 1 or self._speaker_key[1] in commitment.thread_ids
        )
        return (
            is_same_text
            or not self._ids.isdisjoint((commitment.id, commitment.family_id))
            or not self._message_ids.isdisjoint(commitment.request_ids)
        )

    def _add_note(self, note: Note) -> None:
        self.notes.append(note)
        self._ids.update((note.id, *note.note_ids, *note.commitment_ids))
        self._wordings.add(normalize_text(note.text))
        self._message_ids.update(source.message_id for source in note.sources if source.role in ("user", "assistant"))
        self._add_texts(note.text, *(source.quote for source in note.mentions))

    def _add_commitment(self, commitment: Commitment) -> None:
        self.commitments.append(commitment)
        self._ids.update((commitment.id, commitment.family_id))
        self._message_ids.update(commitment.request_ids, (item.message_id for item in commitment.citations))
        for occurrence in commitment.occurrences:
            self._add_texts(occurrence.text, occurrence.claim_text, *occurrence.claims)

    def _add_texts(self, *texts: str) -> None:
        """Final punctuation is left out, because a summary or a rule can quote the text without it."""
        stripped = (text.rstrip("….。!！") for text in texts)
        self._texts.update(text for text in stripped if len(text.encode()) >= MIN_SEARCHED_TEXT_BYTES)

    def _list_needles(self) -> list[str]:
        """Return the texts as they are and as JSON writes them, longest first. Only an owner erases others' records."""
        texts = self._texts if self._context.viewer.is_owner else ()
        forms = {json.dumps(text, ensure_ascii=is_ascii)[1:-1] for text in texts for is_ascii in (True, False)}
        return sorted({*forms, *texts}, key=len, reverse=True)

    def _erase_messages(self) -> None:
        context = self._context
        threads = [item for item in load_threads(context, None) if context.viewer.can_read(item.principal, item.id)]
        # After a rebuild, the index must first hold the messages whose keys are to be recorded.
        index_messages(
            context, [thread for thread in threads if thread.project in {note.project for note in self.notes}]
        )
        source_keys = [source.key for thread in threads for source in thread.own_sources]
        keys_by_row = find_events(context.index.connection, source_keys, self._message_ids, self._texts)
        context.memory_state.record_erased_keys([*keys_by_row.values(), *self._message_ids])
        delete_events(context.index.connection, keys_by_row)

    def _erase_steps(self) -> Iterator[tuple[JournalEntry, list[Step] | None]]:
        """Yield each change that holds the item, with its steps without it, or None if it must be removed."""
        needles = self._list_needles()
        for entry in self._context.journal.list_entries():
            steps = load_steps(self._context, entry)
            try:
                erased = [self._erase_step(step, needles) for step in steps]
            except _FileContentError:
                yield entry, None
            else:
                if erased != steps:
                    yield entry, erased

    def _erase_step(self, step: Step, needles: list[str]) -> Step:
        if isinstance(step, NotesStep):
            return msgspec.structs.replace(
                step, changes=[item for item in step.changes if not self._matches_change(item)]
            )
        fields = msgspec.to_builtins(step, builtin_types=(bytes,))
        return step if (erased := _replace_texts(fields, needles)) == fields else msgspec.convert(erased, type(step))

    def _matches_change(self, change: BlockChange) -> bool:
        content = f"{change.before} {change.after}"
        return change.key in self._ids or any(
            f'"message_id":"{key}"' in content for key in (*self._message_ids, *self._ids)
        )

    def _erase_caches(self) -> None:
        context, queue = self._context, JobQueue()
        context.result_cache.clear_results()
        AnswerCache().clear_answers()
        get_report_path().unlink(missing_ok=True)
        needles, store = self._list_needles(), context.notifications
        store.publications.erase_findings([commitment.finding_id for commitment in self.commitments], needles)
        for needle in needles:
            store.mailbox.replace_handoff_text(needle, PLACEHOLDER)
            queue.replace_payload_text(needle, PLACEHOLDER)
        for connection in (context.result_cache.connection, store.connection, queue.connection):
            connection.truncate_log()

    def _erase_notes(self, file: NoteFile) -> None:
        for note in list(filter(self._matches_note, file.notes.values())):
            file.remove_note(note.id)
        file.remove_uncited_footnotes()
        if changes := file.list_changes():
            write_file_atomically(file.path, file.build_content(changes))


class _FileContentError(Exception):
    """A step holds a file's bytes with the item. Altering them would make `undo` damage that file."""


def _replace_texts(value: object, needles: list[str]) -> object:
    match value:
        case bytes() if any(needle.encode() in value for needle in needles):
            raise _FileContentError
        case str():
            for needle in needles:
                value = value.replace(needle, PLACEHOLDER)
        case dict():
            return {key: _replace_texts(item, needles) for key, item in value.items()}
        case list() | tuple():
            return type(value)(_replace_texts(item, needles) for item in value)
    return value
