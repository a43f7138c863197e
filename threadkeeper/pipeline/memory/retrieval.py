"""Searches notes as the viewer, and prepares what hooks need in order to inject them."""

import json
import sqlite3
import time
from collections.abc import Sequence

from msgspec.structs import replace

from threadkeeper.core.commitments import normalize_text
from threadkeeper.core.formatting import estimate_tokens
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.core.threads import IDLE_SECONDS
from threadkeeper.core.workspace import find_project_root
from threadkeeper.memory import thresholds
from threadkeeper.memory.files import PROFILE
from threadkeeper.memory.search import MAX_QUERY_LENGTH, NoteRanker, SearchResult
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.index import identify_viewer, list_projects, open_note_index
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot
from threadkeeper.storage.jobs import PRIORITY_MAINTENANCE
from threadkeeper.storage.note_index import NoteIndex

EMBEDDING_SECONDS = 0.9
"""How long a search spends on notes that have no embedding yet. The worker computes the rest."""
RANKING_LENGTH = 3


def search_notes(
    context: Context, workspace: str | None, query: str, count: int, *, is_message: bool = False
) -> list[SearchResult]:
    """Return the `count` best notes of `workspace` and the profile, or of all workspaces for None."""
    start_time = time.monotonic()
    index = open_note_index(context, workspace)
    if index is None:
        return []
    viewer = identify_viewer(context)
    scopes, rows = _list_rows(context, index, workspace)
    rows = [
        row
        for row in rows
        if all(viewer.can_read(row["principal"], thread_id) for thread_id in row["thread_ids"].split(" "))
    ]
    ranker = NoteRanker(index, scopes, rows, context.inference)
    results = ranker.rank_notes(query, count, context.now, start_time + EMBEDDING_SECONDS, is_message=is_message)
    if ranker.has_missing_embeddings:
        context.jobs.enqueue_job("embed_notes", {}, priority=PRIORITY_MAINTENANCE)
    return results


def limit_to_budget(results: Sequence[SearchResult], max_tokens: int) -> list[SearchResult]:
    """Return the first results whose texts fit in `max_tokens`. The best one is shortened if it must be."""
    selected: list[SearchResult] = []
    for result in results:
        text = result.note.text
        while not selected and estimate_tokens(text) > max_tokens and len(text) > 1:
            text = text[: len(text) * 9 // 10 - 1] + "…"
        if estimate_tokens(text) <= max_tokens:
            selected.append(result._replace(note=replace(result.note, text=text)))
            max_tokens -= estimate_tokens(text)
    return selected


def embed_notes(context: Context) -> bool:
    """Store the missing embeddings until the deadline. Return whether none is missing afterwards."""
    index = open_note_index(context)
    if index is None:
        return True
    ranker = NoteRanker(index, *_list_rows(context, index, None), context.inference)
    ranker.embed_notes(context.deadline)
    return not ranker.has_missing_embeddings


def publish_notes(context: Context, snapshot: WorkspaceSnapshot) -> None:
    """Record which notes reach the agent by other means, and rank the notes for each thread that is in use."""
    index = open_note_index(context, snapshot.workspace)
    if index is None:
        return
    scopes, rows = _list_rows(context, index, snapshot.workspace)
    index.replace_coverage(snapshot.workspace, _compute_coverage(context, snapshot, rows))
    threads = [item for item in snapshot.threads if item.is_trusted and context.now - item.updated_at < IDLE_SECONDS]
    if not (threads and rows and context.inference):
        return
    ranker = NoteRanker(index, scopes, rows, context.inference)
    for thread in threads:
        _, exchange = next(context.index.read_exchanges([thread]), (0, None))
        query = exchange.request.text[:MAX_QUERY_LENGTH] if exchange else ""
        # A message such as "yes" has no topic, and resembles whichever note is short.
        if len(extract_search_terms(query)) >= thresholds.MIN_RANKING_TERM_COUNT:
            deadline = time.monotonic() + EMBEDDING_SECONDS
            results = ranker.rank_notes(query, RANKING_LENGTH, context.now, deadline, is_message=True)
            note_ids = [result.note.id for result in results if result.relevance >= thresholds.MIN_RANKING_RELEVANCE]
            index.replace_ranking(thread.id, note_ids, context.now)


def _list_rows(context: Context, index: NoteIndex, workspace: str | None) -> tuple[list[str], list[sqlite3.Row]]:
    """Return the scopes of `workspace`, and their notes without the excluded ones and the profile's copies."""
    projects = list_projects(context, workspace)
    scopes = [*projects, PROFILE] if workspace is None or find_project_root(workspace) in projects else []
    rows = index.list_notes(scopes)
    directory_lists = {row["directories"] for row in rows}
    excluded = {paths for paths in directory_lists if any(map(context.config.is_excluded, json.loads(paths)))}
    rows = [row for row in rows if row["directories"] not in excluded]
    return scopes, [row for row in rows if not row["origins"] or set(json.loads(row["origins"])).isdisjoint(projects)]


def _compute_coverage(
    context: Context, snapshot: WorkspaceSnapshot, rows: Sequence[sqlite3.Row]
) -> list[tuple[str, bool, str]]:
    commitments = {commitment.id: commitment for commitment in context.commitments.list_commitments(snapshot.project)}
    statements = (item.text for item in snapshot.statements if item.is_loaded and not item.is_obsolete)
    loaded_text = normalize_text(" ".join(statements))
    coverage = []
    for row in rows:
        own = [commitments[key] for key in row["commitment_ids"].split() if key in commitments]
        is_stated = any(item.state == "persisted" for item in own) or (
            bool(loaded_text) and normalize_text(row["text"]) in loaded_text
        )
        if is_stated or own:
            coverage.append((row["id"], is_stated, own[0].finding_id if own else ""))
    return coverage
