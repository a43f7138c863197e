"""The payloads of the OpenCode plugin in `hooks/opencode/`. Hooks import this module."""

import os

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.hook_event import AFTER_COMPACTION, AFTER_TURN, BEFORE_COMPACTION, BEFORE_TURN, HookEvent
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.runtimes.opencode.database import DATA_SIZE, is_headless_session
from threadkeeper.runtimes.opencode.locations import get_database_path
from threadkeeper.runtimes.shared.databases import RuntimeDatabase
from threadkeeper.runtimes.shared.hooks.payloads import format_shim_response, get_string

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

INJECTED_TEXT_PERSISTS = True
EVENT_KINDS = {
    "chat.message": BEFORE_TURN,
    "session.idle": AFTER_TURN,
    "session.compacting": BEFORE_COMPACTION,
    "session.compacted": AFTER_COMPACTION,
}
SESSION_VARIABLE = "THREADKEEPER_OPENCODE_SESSION_ID"
MAX_MEASURED_PART_COUNT = 200
_SESSION_QUERY = f"""
    SELECT parent_id, directory, permission, (
        SELECT total(size) FROM (
            SELECT {DATA_SIZE} AS size FROM part WHERE session_id = session.id
            ORDER BY rowid DESC LIMIT {MAX_MEASURED_PART_COUNT}
        )
    ) FROM session WHERE id = ?
"""
_ROOT_QUERY = """
    WITH RECURSIVE ancestors(id) AS (SELECT ? UNION SELECT parent_id FROM session JOIN ancestors USING (id))
    SELECT id FROM session JOIN ancestors USING (id) WHERE parent_id IS NULL
"""

format_response = format_shim_response


def parse_event(payload: dict[str, Any]) -> HookEvent | None:
    name, session_id = get_string(payload, "event") or "", get_string(payload, "sessionID")
    if name not in EVENT_KINDS:
        return None
    with RuntimeDatabase(get_database_path()) as database:
        row = database.select_row(_SESSION_QUERY, session_id)
    if not (session_id and row) or row[0]:  # A subagent's session has a parent.
        return None
    _, directory, permission, size_bytes = row
    event = HookEvent(EVENT_KINDS[name], name, session_id, directory)
    event.size_bytes, event.is_size_partial = int(size_bytes), True
    command = _get_command(payload)
    # Any program can be a server's client. The desktop application runs a server of its own.
    is_server = command == "serve" and os.environ.get("OPENCODE_CLIENT") != "desktop"
    is_interactive = not (is_server or command == "run" or is_headless_session(permission))
    event.principal = LOCAL_PRINCIPAL if is_interactive else UNKNOWN_PRINCIPAL
    event.can_inject = event.kind in (BEFORE_TURN, AFTER_COMPACTION)
    event.can_notify_user = event.can_inject and not is_server and command != "run"
    if event.kind == BEFORE_TURN:
        event.prompt = get_string(payload, "prompt")
        if event.prompt and command == "run":
            from threadkeeper.runtimes.opencode.prompts import remove_argument_quotes

            event.prompt = remove_argument_quotes(event.prompt)
        if not size_bytes:  # No event precedes the first prompt, not even after `/new`.
            event.start_reason = "clear" if payload.get("previousSessionID") else "startup"
            event.should_record_principal = True
    return event


def get_calling_thread_id() -> str | None:
    """The plugin sets the variable. A subagent's commands act as its parent."""
    if not (session_id := os.environ.get(SESSION_VARIABLE)):
        return None
    try:
        with RuntimeDatabase(get_database_path()) as database:
            return str((database.select_row(_ROOT_QUERY, session_id) or [session_id])[0])
    except UnreadableFileError:
        return session_id


def _get_command(payload: dict[str, Any]) -> str | None:
    arguments = payload.get("argv")
    return next((word for word in arguments[2:] if word in ("run", "serve")), None) if arguments else None
