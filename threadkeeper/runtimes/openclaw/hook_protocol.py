"""The plugin's payloads, which have the keys `hook`, `event` and `ctx`. Hooks import this module."""

import json
import os

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.hook_event import (
    AFTER_COMPACTION,
    AFTER_TURN,
    BEFORE_COMPACTION,
    BEFORE_TURN,
    SESSION_START,
    HookEvent,
)
from threadkeeper.core.principals import LOCAL_PRINCIPAL

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

    from threadkeeper.runtimes.openclaw.rows import SessionRows

INJECTED_TEXT_PERSISTS = False
SESSION_KEY_VARIABLE = "THREADKEEPER_OPENCLAW_SESSION"
UNIDENTIFIED_THREAD = "openclaw-unidentified"
UNIDENTIFIED_CLIENT = "webchat:unidentified"
MAX_MEASURED_ROWS = 4000
"""Adding up more rows would delay the turn. The worker publishes the size of a longer thread."""
_EVENT_KINDS = {
    "before_prompt_build": BEFORE_TURN,
    "agent_end": AFTER_TURN,
    "before_compaction": BEFORE_COMPACTION,
    "after_compaction": AFTER_COMPACTION,
    "before_reset": SESSION_START,
}


def parse_event(payload: dict[str, Any]) -> HookEvent | None:
    """Heartbeats, scheduled jobs, memory flushes and subagents get no reminders, because no user would see them."""
    from threadkeeper.runtimes.openclaw import locations, senders

    name, fields, context = payload.get("hook"), payload.get("event") or {}, payload.get("ctx") or {}
    thread_id, key, directory = context.get("sessionId"), context.get("sessionKey") or "", context.get("workspaceDir")
    is_typed = (context.get("inputProvenance") or {}).get("kind", "external_user") == "external_user"
    is_users_turn = is_typed and context.get("trigger") in (None, "user") and not senders.is_generated_session(key)
    if name not in _EVENT_KINDS or not (thread_id and directory and is_users_turn):
        return None
    event = HookEvent(_EVENT_KINDS[name], name, thread_id, directory)
    event.bookmark_key = key or None
    event.is_group = senders.get_group_principal(key) is not None
    channel = context.get("messageProvider") or context.get("channel") or senders.OPERATOR_CHANNEL
    is_operator, sender_id = channel == senders.OPERATOR_CHANNEL, context.get("senderId")
    if event.kind == SESSION_START:
        event.start_reason = "clear"
    elif is_operator:
        event.principal = LOCAL_PRINCIPAL  # A client of the gateway holds its credentials.
    elif sender_id:
        event.principal = senders.build_principal(channel, sender_id)
    if event.kind == BEFORE_TURN:
        from threadkeeper.runtimes.openclaw.envelopes import extract_typed_text

        # `openclaw agent` inherits a chat's channel and has no sender, so its prompt confirms nothing.
        if is_operator or sender_id:
            event.prompt = extract_typed_text(fields.get("currentUserMessage", fields.get("prompt")) or "") or None
        event.can_inject, event.can_notify_user = True, bool(sender_id) and not is_operator
        agent_directory = os.path.join(locations.get_agents_directory(), context.get("agentId") or "main")
        _read_storage(event, agent_directory, is_operator=is_operator)
    return event


def format_response(event: HookEvent, agent_text: str, user_text: str) -> str:
    """The plugin sends `userText` to the chat."""
    return json.dumps({"prependContext": agent_text, "userText": user_text})


def get_calling_thread_id() -> str | None:
    """Without the plugin, a command knows only that some chat started it, so it must not act as the local user."""
    if key := os.environ.get(SESSION_KEY_VARIABLE):
        from threadkeeper.runtimes.openclaw.bookmark import get_bookmarked_thread_id

        # The file generation names the sender in the key, even if all direct chats share the main session.
        shared_key = ":".join([*key.split(":")[:2], "main"]) if ":direct:" in key else None
        return get_bookmarked_thread_id("", key) or get_bookmarked_thread_id("", shared_key) or UNIDENTIFIED_THREAD
    return UNIDENTIFIED_THREAD if os.environ.get("OPENCLAW_SHELL") == "exec" else None


def _read_storage(event: HookEvent, agent_directory: str, *, is_operator: bool) -> None:
    """Set the thread's size and, for one of the gateway's own clients, the principal."""
    from threadkeeper.runtimes.openclaw.locations import get_database_path, get_sessions_directory
    from threadkeeper.runtimes.openclaw.rows import SessionRows
    from threadkeeper.runtimes.shared.databases import RuntimeDatabase

    event.transcript_path = os.path.join(get_sessions_directory(agent_directory), f"{event.thread_id}.jsonl")
    event.is_size_partial = not os.path.exists(event.transcript_path)  # The name of a forum topic's file differs.
    if not os.path.exists(path := get_database_path(agent_directory)):
        return
    try:
        with RuntimeDatabase(path) as database:
            if database.get_column_names("transcript_events"):
                rows = SessionRows(database, event.thread_id)
                _measure_rows(event, rows)
                if is_operator:
                    event.principal = _find_prompt_sender(rows) or event.principal
    except UnreadableFileError:  # `check` reports it, and the other reminders still apply.
        event.principal = UNIDENTIFIED_CLIENT if is_operator else event.principal


def _measure_rows(event: HookEvent, rows: SessionRows) -> None:
    rows.database.connection.execute("PRAGMA cache_size = 16")  # Allocating a cache costs more than the scan.
    first_seq = max(rows.get_last_seq() - MAX_MEASURED_ROWS, 0)
    first_position = rows.get_branch_tip()[0] - MAX_MEASURED_ROWS
    ranges = rows.list_live_ranges(first_seq, first_position)
    event.size_bytes, _, reset_seq = rows.scan_since_reset(ranges)
    event.is_size_partial = first_seq > 0 and reset_seq < 0


def _find_prompt_sender(rows: SessionRows) -> str | None:
    """The payload does not say whether a client is an administrator, but its prompt's row does, once it is stored."""
    from threadkeeper.runtimes.openclaw.senders import get_message_principal

    last_seq = rows.get_last_seq()
    for _, content in rows.read_records((last_seq - 10, last_seq), is_reversed=True):
        if content.startswith(b"{") and (message := json.loads(content).get("message")):
            return get_message_principal(message.get("__openclaw") or {}) if message.get("role") == "user" else None
    return None
