"""Reads an OpenCode session's row and its first prompt."""

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.injected_text import START_MARKER
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.core.threads import ThreadHeader, ThreadSource
from threadkeeper.runtimes.opencode.database import SessionDatabase, is_headless_session

_SESSION_QUERY = """
    SELECT directory, permission, time_created, parent_id, (
        SELECT instr(part.data, ?) > 0 FROM part WHERE message_id = (
            SELECT id FROM message WHERE session_id = session.id ORDER BY time_created, id LIMIT 1
        ) ORDER BY id LIMIT 1
    ), EXISTS (SELECT 1 FROM part WHERE session_id = session.id) FROM session WHERE id = ?
"""


def read_session_header(source: ThreadSource) -> ThreadHeader | None:
    with SessionDatabase(source.path) as database:
        row = database.select_row(_SESSION_QUERY, f'"{START_MARKER}', source.row_key)
        if row is None:
            return None
        directory, permission, created_ms, parent_id, is_seed, has_parts = row
        if not has_parts:
            _require_known_storage(database, source.row_key)
            return None
    return ThreadHeader(
        thread_id=source.row_key,
        launch_directory=directory,
        # A seed has the principal of the thread that it continues.
        principal=UNKNOWN_PRINCIPAL if is_seed or is_headless_session(permission) else LOCAL_PRINCIPAL,
        started_at=created_ms / 1000,
        parent_id=parent_id,
    )


def _require_known_storage(database: SessionDatabase, session_id: str) -> None:
    """The table `session_message` exists for a later format, which must not pass for an empty session."""
    query = "SELECT 1 FROM session_message WHERE session_id = ? AND type IN ('user', 'assistant')"
    if {"session_id", "type"} <= database.get_column_names("session_message") and database.select_row(
        query, session_id
    ):
        raise UnreadableFileError(
            database.path,
            "unknown database schema (messages in the table session_message), so those threads were skipped; "
            "update threadkeeper",
        )
