"""Runs the steps of consolidation on a draft, and applies the draft as one change.

A killed run has applied nothing. The next one resumes from the stored classifications and cached model results.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from threadkeeper.actions.changes import ChangeSet, apply_change_set
from threadkeeper.actions.memory.steps import build_marks_step, build_notes_steps
from threadkeeper.core.commitments import Commitment, hash_text
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.core.threads import Exchange
from threadkeeper.inference.engine import InferenceTimeoutError
from threadkeeper.memory import audit, profile
from threadkeeper.memory.deduplication import deduplicate_notes
from threadkeeper.memory.files import PROFILE, NoteFile, NoteFiles
from threadkeeper.memory.relations import NoteComparer
from threadkeeper.memory.update import update_notes
from threadkeeper.pipeline.commitments import collect_commitment_findings, update_commitments
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot
from threadkeeper.pipeline.memory.audit import audit_against_commitments
from threadkeeper.pipeline.memory.backlog import build_thread_mark
from threadkeeper.pipeline.memory.index import list_projects
from threadkeeper.pipeline.memory.messages import list_candidates, list_included_commitments, read_requests
from threadkeeper.pipeline.memory.retrieval import embed_notes, publish_notes
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.storage.journal import JournalEntry
from threadkeeper.storage.memory_state import AUTOMATIC, EXPLICIT

STEP_NAMES = ("update", "dedup", "audit", "merge-footnotes")
SUMMARY_PREFIX = Text("Consolidate memory: ", "整理笔记：")
CLASSIFICATION_TIME_SHARE = 0.6
MAX_AUTOMATIC_ENTRY_COUNT = 20
"""Older automatic runs of a workspace are removed from the journal."""
_CHINESE_CHANGE_NAMES = {
    "added": "新增",
    "confirmed": "再次确认",
    "merged": "合并",
    "reactivated": "重新启用",
    "to review": "待复查",
    "superseded": "被取代",
    "footnotes removed": "删除脚注",
    "in the profile": "画像更新",
}


class Consolidation:
    """One run in one workspace. It stops at `context.deadline`, and keeps the work that is complete."""

    def __init__(self, context: Context, workspace: str, *, is_automatic: bool = False) -> None:
        if context.config.is_excluded(workspace):
            raise ThreadkeeperError(f"{workspace} is excluded in your config; remove it from `exclude` to keep notes")
        self._context = context
        self._is_automatic = is_automatic
        self.snapshot = build_snapshot(context, workspace, load_threads(context, [workspace]))
        self._project = self.snapshot.project
        self._files = NoteFiles()
        self._stored_marks = context.memory_state.get_marks(self._project)
        self._marks = dict(self._stored_marks)
        self._step_name = ""
        self._completed_names: list[str] = []

    @functools.cached_property
    def _file(self) -> NoteFile:
        """Read after the slow classification, so that an edit made meanwhile is no conflict."""
        return self._files[self._project]

    @functools.cached_property
    def _comparer(self) -> NoteComparer:
        """The time of a manual edit is the file's modification time when a run first sees that wording."""
        edit_times = {
            note.id: float(self._marks.setdefault(f"edit {note.id} {hash_text(note.text)}", str(file.modified_at)))
            for file in (self._file, self._files[PROFILE])
            for note in file.notes.values()
            if note.is_edited
        }
        return NoteComparer(self._context.inference, edit_times, self._report_progress)

    def run_steps(self, names: Sequence[str]) -> None:
        if "update" in names or "audit" in names:
            self._classify_messages()
        methods = (self._update_notes, self._deduplicate_notes, self._audit_notes, self._merge_footnotes)
        for name, method in zip(STEP_NAMES, methods, strict=True):
            if name in names:
                self._step_name = name
                try:
                    method()
                except InferenceTimeoutError:
                    self._context.has_pending_work = True
                else:
                    self._completed_names.append(name)
        self._refresh_profile()
        self._context.progress.close()

    def count_changes(self) -> Counter[str]:
        """Return the number of changes of each kind, by its description."""
        counts: Counter[str] = Counter()
        for project, file in self._files.items():
            for note in file.notes.values() if project != PROFILE else ():
                original = file.original_notes.get(note.id)
                if note.state != (original.state if original else "active"):
                    counts[{"active": "reactivated", "review": "to review"}.get(note.state, note.state)] += 1
                counts["added"] += original is None
                counts["confirmed"] += original is not None and len(note.mentions) > len(original.mentions)
            counts["merged"] += len(file.merged_ids) if project != PROFILE else 0
            counts["footnotes removed"] += file.count_removed_footnotes() if project != PROFILE else 0
        notes, originals = self._files[PROFILE].notes, self._files[PROFILE].original_notes
        counts["in the profile"] = sum(notes.get(key) != originals.get(key) for key in {*notes, *originals})
        return +counts

    def build_change_set(self) -> ChangeSet:
        counts = self.count_changes().items()
        english = ", ".join(f"{count:,} {name}" for name, count in counts) or "no note changed"
        chinese = "，".join(f"{_CHINESE_CHANGE_NAMES[name]} {count:,} 条" for name, count in counts) or "没有变化"
        return ChangeSet(
            summary=Text(SUMMARY_PREFIX.en + english, SUMMARY_PREFIX.zh + chinese),
            workspace=self.snapshot.workspace,
            steps=[*build_notes_steps(self._files), build_marks_step(self._project, self._stored_marks, self._marks)],
            is_automatic=self._is_automatic,
        )

    def apply_changes(self) -> JournalEntry | None:
        """Apply the draft. A run that changed no note is not journaled, and returns None."""
        context, change_set, entry = self._context, self.build_change_set(), None
        if len(change_set.steps) > 1:
            entry = apply_change_set(context, change_set)
            self._trim_journal()
        else:
            change_set.steps[0].apply(context)
        if (
            "audit" in self._completed_names
            and (entry or self._file.content is not None)
            and not context.has_pending_work
        ):
            context.memory_state.record_project(self._project, context.now)
        try:
            context.has_pending_work |= not embed_notes(context)
            publish_notes(context, self.snapshot)
        except InferenceTimeoutError:
            context.has_pending_work = True
        return entry

    def _classify_messages(self) -> None:
        context = self._context
        with context.limit_time(CLASSIFICATION_TIME_SHARE):
            index_messages(context, self.snapshot.threads)
            update_commitments(context, self.snapshot.threads)
            collect_commitment_findings(context, self.snapshot)  # It closes what was retracted or persisted.

    def _list_commitments(self) -> list[Commitment]:
        return list_included_commitments(self._context, self._project)

    def _update_notes(self) -> None:
        context, commitments = self._context, self._list_commitments()
        requests = read_requests(context, self.snapshot, commitments, self._stored_marks)
        new_ids = list(update_notes(self._file, commitments, self._stored_marks, requests))
        self._marks |= dict.fromkeys(new_ids, AUTOMATIC if self._is_automatic else EXPLICIT)
        self._apply_later_evidence()
        if context.inference and not context.has_pending_work:
            self._marks.update(build_thread_mark(thread) for thread in self.snapshot.threads if thread.is_trusted)

    def _apply_later_evidence(self) -> None:
        """Both `update` and `audit` need it, so that neither leaves a note that is known to be outdated."""
        commitments = self._list_commitments()
        audit_against_commitments(self._context, self.snapshot, self._file, commitments)
        if inference := self._context.inference:
            candidates = list(list_candidates(self._read_exchanges(), commitments, self._marks, inference))
            for note in [candidate.note for candidate in candidates if candidate.is_fact]:
                if note.id not in self._file.notes:
                    self._file.save_note(note)
                self._marks[note.mentions[0].message_id] = AUTOMATIC
            changes = [candidate.note for candidate in candidates if not candidate.is_fact]
            for note in audit.adopt_changes(self._file, self._comparer, changes):
                self._marks[note.mentions[0].message_id] = AUTOMATIC

    def _deduplicate_notes(self) -> None:
        deduplicate_notes(self._file, self._comparer)
        self._refresh_profile()
        deduplicate_notes(self._files[PROFILE], self._comparer)

    def _audit_notes(self) -> None:
        context, file = self._context, self._file
        audit.flag_time_bound_notes(file, self._comparer, context.now)
        if "update" not in self._completed_names:
            self._apply_later_evidence()
        retracted = filter(audit.is_unreplaced, file.notes.values())
        audit.supersede_notes(file, self._comparer, [*file.list_current_notes(), *retracted])
        if context.inference:
            audit.flag_unsupported_notes(file, context.inference)
        self._refresh_profile()
        profile.audit_profile(self._files, {*list_projects(context), self._project}, self._comparer)

    def _merge_footnotes(self) -> None:
        for file in (self._file, self._files[PROFILE]):
            file.merge_footnotes()

    def _record_directories(self) -> None:
        """A directory can be excluded after the runtime has deleted its threads, so each note stores its own."""
        threads = (thread for thread in self.snapshot.threads if thread.launch_directory != self._project)
        directories = {thread.id: thread.launch_directory for thread in threads}
        for note in list(self._file.notes.values()) if directories else ():
            paths = {*note.directories, *filter(None, map(directories.get, note.thread_ids))}
            self._file.save_note(replace(note, directories=tuple(sorted(paths))))

    def _refresh_profile(self) -> None:
        self._record_directories()
        relatives = [item for item in self._context.commitments.list_relatives(self._project) if item.is_trusted]
        families = {relative.family_id for relative in relatives if relative.state != "retracted"}
        shared_ids = {item.id for item in self._list_commitments() if item.family_id in families} if families else ()
        profile.extend_profile(self._files[PROFILE], self._file, shared_ids)
        for project, file in list(self._files.items()):
            if project != PROFILE:
                profile.refresh_profile(self._files[PROFILE], file)

    def _read_exchanges(self) -> Iterator[Exchange]:
        for _, exchange in self._context.index.read_exchanges(self.snapshot.threads):
            self._check_deadline()
            yield exchange

    def _report_progress(self, completed: int, total: int) -> None:
        self._check_deadline()
        self._context.progress.update_progress(
            Text(f"Comparing notes ({self._step_name})", f"正在比较笔记（{self._step_name}）"), completed, total
        )

    def _check_deadline(self) -> None:
        if self._context.is_past_deadline():
            raise InferenceTimeoutError(f"the deadline passed during the step `{self._step_name}`")

    def _trim_journal(self) -> None:
        entries = self._context.journal.list_entries(self.snapshot.workspace)
        automatic = [
            entry for entry in entries if entry.is_automatic and entry.summary.en.startswith(SUMMARY_PREFIX.en)
        ]
        for entry in automatic[MAX_AUTOMATIC_ENTRY_COUNT:]:
            self._context.journal.delete_entry(entry.id)
