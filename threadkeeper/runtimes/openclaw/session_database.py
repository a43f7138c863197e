"""The SQLite generation: which sessions of an agent's database are threads, and their statistics.

A rewind or a branch switch copies every row into a new session, and appends a `leaf` record that moves the tip. If the
new tip has no history, the copy is a new thread that starts after that record. Otherwise it continues an earlier
session, and replaces it in the list of threads.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from threadkeeper.core.threads import ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.runtimes.openclaw.rows import RowRange, SessionRows, has_transcripts
from threadkeeper.runtimes.openclaw.sessions import HEADER_RECORD_COUNT, RUNTIME, Session, build_header, decode_session
from threadkeeper.runtimes.shared.databases import RuntimeDatabase
from threadkeeper.runtimes.shared.transcripts.entries import ENTRY_DECODER, Entry, build_compaction
from threadkeeper.runtimes.shared.transcripts.entry_statistics import EntryFigures, decode_entries
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record

ESTIMATED_ROW_BYTES = 2000
"""Listing sources cannot add up their rows."""


class RowPosition(msgspec.Struct, frozen=True, array_like=True):
    """The end of the rows that were read, and what identifies the live branch up to there."""

    start_seq: int
    next_seq: int
    branch_tip: tuple[int, int] = (-1, -1)


class _Window(NamedTuple):
    """One generation of a session key."""

    session_id: str
    session_key: str
    is_current: bool
    last_seq: int


class DatabaseThread:
    """The rows of one thread, in a snapshot of `database`."""

    def __init__(self, database: RuntimeDatabase, session_id: str) -> None:
        database.begin_snapshot()
        self.rows = SessionRows(database, session_id)
        condition = "session_key = (SELECT session_key FROM session_windows WHERE session_id = ?)"
        windows = _list_windows(database, condition, session_id)
        index = next((index for index, window in enumerate(windows) if window.session_id == session_id), None)
        self.session_key = None if index is None else windows[index].session_key
        self.is_current = index is not None and windows[index].is_current
        self.session = read_session(database, self.session_key or "") or Session()
        self.start_seq = _locate_start(database, windows, index)[0] if index else 0

    def get_start_position(self, previous: RowPosition | None) -> RowPosition:
        """Return `previous` if reading can continue from it, else the position of the thread's first row."""
        is_valid = (
            previous is not None
            and previous.start_seq == self.start_seq
            and previous.next_seq <= self.rows.get_last_seq() + 1
            and self.rows.get_branch_tip(previous.branch_tip[0]) == previous.branch_tip
            and not self.rows.scan_range((previous.next_seq, self.rows.get_last_seq()), "leaf")[1]["leaf"]
        )
        return previous if previous and is_valid else RowPosition(self.start_seq, self.start_seq)

    def get_position(self, next_seq: int) -> RowPosition:
        return RowPosition(self.start_seq, next_seq, self.rows.get_branch_tip())

    def list_live_ranges(self, position: RowPosition | None = None) -> list[RowRange]:
        """Return the live rows after `position`."""
        position = position or RowPosition(self.start_seq, self.start_seq)
        tip_position, tip_seq = position.branch_tip
        return self.rows.list_live_ranges(position.next_seq, tip_position + 1 if tip_seq < position.next_seq else 0)

    def read_entries(self, ranges: list[RowRange], *, is_reversed: bool = False) -> Iterator[Entry]:
        for rows in reversed(ranges) if is_reversed else ranges:
            yield from decode_entries(content for _, content in self.rows.read_records(rows, is_reversed=is_reversed))


def list_database_sources(path: str) -> tuple[list[ThreadSource], set[str]]:
    """Return the threads, and the IDs of all sessions."""
    with RuntimeDatabase(path) as database:
        if not has_transcripts(database):
            return [], set()
        database.begin_snapshot()
        windows, sources = _list_windows(database, "1"), []
        for _, group in itertools.groupby(windows, key=lambda window: window.session_key):
            sources += [_build_source(database, window) for window in _select_threads(database, list(group))]
        return sources, {window.session_id for window in windows}


def read_session(database: RuntimeDatabase, session_key: str) -> Session | None:
    query = "SELECT entry_json, current_session_id, status FROM session_nodes WHERE session_key = ?"
    row = database.select_row(query, session_key)
    return row and msgspec.structs.replace(decode_session(row[0] or "{}"), session_id=row[1], status=row[2])


def read_database_header(source: ThreadSource) -> ThreadHeader | None:
    with RuntimeDatabase(source.path) as database:
        thread = DatabaseThread(database, source.row_key)
        first_seq = max(thread.start_seq, 1)
        entries = thread.read_entries([(0, 0), (first_seq, first_seq + HEADER_RECORD_COUNT)])
        parent = read_session(database, thread.session.spawned_by or "")
        parent_id = parent.session_id if parent else None
        return build_header(source.row_key, entries, thread.session_key, thread.session, parent_id)


def read_database_statistics(source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
    """All figures count from the last reset, which empties the context and keeps the session's ID and rows."""
    state = msgspec.msgpack.decode(previous.cursor, type=tuple[RowPosition, EntryFigures]) if previous else None
    with RuntimeDatabase(source.path) as database:
        thread = DatabaseThread(database, source.row_key)
        position = thread.get_start_position(state[0] if state else None)
        ranges = thread.list_live_ranges(position)
        size_bytes, found, reset_seq = thread.rows.scan_since_reset(ranges, "compaction")
        figures = EntryFigures()
        if previous and state and position is state[0] and reset_seq < 0:
            figures, size_bytes = state[1], previous.size_bytes + size_bytes
        for seq in found["compaction"]:
            if entry := read_entry(thread.rows, seq):
                figures.compactions.append(build_compaction(entry, seq + 1))
        ranges = clip_ranges(ranges, reset_seq + 1)
        figures.add_first_entries(thread.read_entries(ranges))
        figures.add_last_entries(thread.read_entries(ranges, is_reversed=True))
        end = thread.get_position(thread.rows.get_last_seq() + 1)
    statistics = figures.build_statistics(size_bytes, (end, figures))
    statistics.compaction_threshold = thread.session.compaction_threshold
    statistics.is_superseded = not thread.is_current
    return statistics


def read_entry(rows: SessionRows, seq: int) -> Entry | None:
    return decode_record(ENTRY_DECODER, rows.read_record(seq))


def clip_ranges(ranges: list[RowRange], first_seq: int) -> list[RowRange]:
    return [(max(first, first_seq), last) for first, last in ranges if last >= first_seq]


def _list_windows(database: RuntimeDatabase, condition: str, *parameters: str) -> list[_Window]:
    """Return the sessions that have rows, each key's oldest first."""
    query = (
        "SELECT session_id, session_key, session_id = current_session_id,"
        " (SELECT max(seq) FROM transcript_events WHERE session_id = windows.session_id) AS last_seq"
        " FROM session_windows AS windows JOIN session_nodes USING (session_key)"
        f" WHERE {condition} AND last_seq NOT NULL ORDER BY session_key, windows.created_at, last_seq"
    )
    return list(map(_Window._make, database.select_rows(query, *parameters)))


def _select_threads(database: RuntimeDatabase, windows: list[_Window]) -> list[_Window]:
    """Omit the sessions that a later one continues, and the new threads that were left without a message."""
    omitted = set()
    for index, window in enumerate(windows[1:], 1):
        start_seq, continued = _locate_start(database, windows, index)
        omitted |= {continued, window if start_seq > window.last_seq else None}
    return [window for window in windows if window.is_current or window not in omitted]


def _locate_start(database: RuntimeDatabase, windows: list[_Window], index: int) -> tuple[int, _Window | None]:
    """Return the `seq` at which the thread of `windows[index]` starts, and the session that it continues."""
    rows, leaf_seq = SessionRows(database, windows[index].session_id), windows[index - 1].last_seq + 1
    leaf = read_entry(rows, leaf_seq)
    if leaf is None or leaf.type != "leaf":
        return 0, None
    query = (
        "SELECT event_seq FROM session_transcript_active_events WHERE session_id = ? AND event_seq < ?"
        " ORDER BY active_position DESC"
    )
    # The branch of a large copy is listed some time later. Until then, the copy counts as a new thread.
    expected_id = leaf.target_id
    for (seq,) in database.select_rows(query, rows.session_id, leaf_seq) if expected_id else ():
        entry = read_entry(rows, seq)
        if entry is None or entry.type == "reset" or expected_id not in (None, entry.id):
            break
        if entry.message:
            earlier = (item for item in reversed(windows[:index]) if is_live_row(database, item.session_id, seq))
            return 0, next(earlier, None)
        expected_id = None
    return leaf_seq + 1, None


def is_live_row(database: RuntimeDatabase, session_id: str, seq: int) -> bool:
    query = "SELECT 1 FROM session_transcript_active_events WHERE session_id = ? AND event_seq = ?"
    return database.select_row(query, session_id, seq) is not None


def _build_source(database: RuntimeDatabase, window: _Window) -> ThreadSource:
    query = (
        "SELECT created_at, (SELECT max(active_position) FROM session_transcript_active_events WHERE session_id = ?1),"
        " (SELECT status FROM session_nodes WHERE current_session_id = ?1 AND session_key = ?3)"
        " FROM transcript_events WHERE session_id = ?1 AND seq = ?2"
    )
    created_at, *state = database.select_row(query, window.session_id, window.last_seq, window.session_key)
    signature = f"{window.last_seq}:{created_at}:{window.is_current}:{state}"
    size_bytes = (window.last_seq + 1) * ESTIMATED_ROW_BYTES
    return ThreadSource(RUNTIME, database.path, size_bytes, (created_at or 0) / 1000, signature, window.session_id)
