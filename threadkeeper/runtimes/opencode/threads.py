"""Lists the sessions in OpenCode's database. The readers are imported on use."""

import os
from collections.abc import Iterator

from threadkeeper.core.threads import Thread, ThreadEvent, ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.runtimes.opencode.locations import get_database_path

RUNTIME = "opencode"
# A reply's row is updated when its last part is complete, and a prompt's parts precede the update of the session.
_SOURCES_QUERY = """
    SELECT id, time_updated, time_archived, substr(revert, 1, 100), (
        SELECT id || ':' || time_updated FROM message WHERE session_id = session.id
        ORDER BY time_created DESC, id DESC LIMIT 1
    ), EXISTS (SELECT 1 FROM part WHERE session_id = session.id) FROM session
"""


def get_storage_directories() -> list[str]:
    return [os.path.dirname(get_database_path())]


def list_sources() -> Iterator[ThreadSource]:
    """A source's size is 0, because measuring it reads a page for each of its rows."""
    path = get_database_path()
    if not os.path.isfile(path) or not (os.path.getsize(path) or os.path.exists(f"{path}-wal")):
        return
    from threadkeeper.runtimes.opencode.database import REQUIRED_COLUMNS, SessionDatabase

    with SessionDatabase(path) as database:
        database.require_columns(REQUIRED_COLUMNS)
        rows = database.select_rows(_SOURCES_QUERY).fetchall()
    for session_id, updated_ms, *state in rows:
        yield ThreadSource(RUNTIME, path, 0, updated_ms / 1000, f"{updated_ms} {state}", session_id)


def read_header(source: ThreadSource) -> ThreadHeader | None:
    from threadkeeper.runtimes.opencode.headers import read_session_header

    return read_session_header(source)


def read_statistics(source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
    from threadkeeper.runtimes.opencode.database import SessionDatabase
    from threadkeeper.runtimes.opencode.rows import SessionRows
    from threadkeeper.runtimes.opencode.thread_statistics import scan_statistics

    with SessionDatabase(source.path) as database:
        return scan_statistics(SessionRows(database, source.row_key), previous)


def read_events(source: ThreadSource, cursor: bytes) -> Iterator[ThreadEvent]:
    from threadkeeper.runtimes.opencode.thread_events import stream_session_events

    return stream_session_events(source, cursor)


def resolve_compaction_threshold(thread: Thread) -> int | None:
    from threadkeeper.runtimes.opencode.compaction_threshold import compute_compaction_threshold

    return compute_compaction_threshold(thread)
