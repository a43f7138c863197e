"""Selects the notes that are relevant to a prompt, by full-text search and the worker's last ranking."""

import json
import sqlite3

from threadkeeper.core.exclusions import is_excluded_path
from threadkeeper.core.file_signatures import are_files_unchanged
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.hook.call import LOCK_TIMEOUT_SECONDS, HookCall
from threadkeeper.storage.note_index import NoteIndex, TermMatches, compute_recency
from threadkeeper.storage.recovery import contain_failure

MAX_NOTE_COUNT = 3
PROMPT_EDGE_LENGTH = 300
"""Only the start and the end of a long prompt are searched: the middle is usually pasted."""
MAX_TERM_NOTE_COUNT = 100
MAX_CANDIDATE_COUNT = 24
MIN_COSINE = 0.2
MIN_SINGLE_TERM_COSINE = 0.25
MIN_NOTE_COVERAGE = 0.4
"""A note is relevant to a long prompt that holds this share of the note's terms, by weight."""
_GENERIC_WORDS = "add change check code create file fix look new run see take try update work write 文件 代码 修改 问题"
"""They occur in almost every task, and show no topic."""


def select_notes(call: HookCall) -> dict[str, str]:
    """Return by delivery key the relevant notes that the thread's context does not hold, best first."""
    try:
        return _search_index(call, NoteIndex(LOCK_TIMEOUT_SECONDS))
    except Exception as error:  # The reminders must still be delivered.
        contain_failure("hook", error)
        call.needs_check = True  # The worker fills the index again.
        return {}


def _search_index(call: HookCall, index: NoteIndex) -> dict[str, str]:
    scopes, prompt = (call.project, ""), call.event.prompt or ""
    if len(prompt) > 2 * PROMPT_EDGE_LENGTH:
        prompt = f"{prompt[:PROMPT_EDGE_LENGTH]} {prompt[-PROMPT_EDGE_LENGTH:]}"
    terms = list({*extract_search_terms(prompt)} - {*extract_search_terms(_GENERIC_WORDS)})
    matches = index.match_terms(scopes, terms, MAX_TERM_NOTE_COUNT)
    numbers = sorted(matches.weights, key=matches.weights.__getitem__, reverse=True)[:MAX_CANDIDATE_COUNT]
    rows = [row for row in index.select_notes("number", numbers, call.workspace) if _is_relevant(row, matches)]
    rows.sort(
        key=lambda row: -matches.compute_cosine(row) * compute_recency(row["said_at"], call.now) * row["importance"]
    )
    rows += index.select_notes("id", index.get_ranking(call.event.thread_id, call.now), call.workspace)
    rows_by_id = {row["id"]: row for row in rows if row["scope"] in scopes and _can_inject(call, row)}
    if rows_by_id and not are_files_unchanged(index.get_signatures()):
        call.needs_check = True  # The user may have corrected or deleted one of these notes.
        return {}
    return {f"note {row['id']}": row["text"] for row in list(rows_by_id.values())[:MAX_NOTE_COUNT]}


def _is_relevant(row: sqlite3.Row, matches: TermMatches) -> bool:
    cosine = matches.compute_cosine(row)
    if matches.counts[row["number"]] == 1:
        return cosine >= MIN_SINGLE_TERM_COSINE
    return cosine >= MIN_COSINE or bool(matches.weights[row["number"]] >= MIN_NOTE_COVERAGE * row["weight"])


def _can_inject(call: HookCall, row: sqlite3.Row) -> bool:
    thread_id, thread_ids = call.event.thread_id, row["thread_ids"].split()
    origins = json.loads(row["origins"]) if row["origins"] else ()
    if (
        not row["is_active"]
        or row["is_stated"]
        or call.project in origins
        or any(is_excluded_path(path, call.settings.exclude) for path in (*origins, *json.loads(row["directories"])))
        or not call.can_receive(row["principal"], thread_ids)
        or call.store.deliveries.get_delivery_time(thread_id, f"note {row['id']}")
    ):
        return False
    compacted_at = call.thread["compacted_at"]
    is_said_here = json.loads(row["mention_times"]).get(thread_id, 0) > compacted_at
    is_reminded = (
        row["finding_id"] and call.store.deliveries.get_delivery_time(thread_id, row["finding_id"]) > compacted_at
    )
    return not (is_said_here or is_reminded)
