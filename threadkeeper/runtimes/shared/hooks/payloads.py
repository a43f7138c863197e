"""The JSON that runtimes with command hooks exchange with them. Hooks import this module."""

import json

from threadkeeper.core.hook_event import (
    AFTER_COMPACTION,
    AFTER_TURN,
    BEFORE_COMPACTION,
    BEFORE_TURN,
    SESSION_END,
    SESSION_START,
    HookEvent,
)

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

EVENT_KINDS = {
    "SessionStart": SESSION_START,
    "UserPromptSubmit": BEFORE_TURN,
    "Stop": AFTER_TURN,
    "PreCompact": BEFORE_COMPACTION,
    "SessionEnd": SESSION_END,
}
"""The events of Claude Code and Codex that threadkeeper installs hooks for."""


def get_string(payload: dict[str, Any], key: str) -> str | None:
    """Return `payload[key]` if it is a non-empty string."""
    value = payload.get(key)
    return value if value and isinstance(value, str) else None


def parse_command_event(payload: dict[str, Any], event_kinds: dict[str, str] = EVENT_KINDS) -> HookEvent | None:
    """Return the event with the fields that the runtimes share, or None for another event or a subagent's."""
    name = get_string(payload, "hook_event_name") or ""
    if name not in event_kinds or payload.get("agent_id"):
        return None
    thread_id, directory = get_string(payload, "session_id"), get_string(payload, "cwd")
    if not (thread_id and directory):
        raise ValueError(f"the {name} payload lacks `session_id` or `cwd`")
    event = HookEvent(event_kinds[name], name, thread_id, directory)
    event.transcript_path = get_string(payload, "transcript_path")
    event.prompt = get_string(payload, "prompt") if event.kind == BEFORE_TURN else None
    event.can_inject = event.kind in (SESSION_START, BEFORE_TURN)
    event.can_notify_user = event.can_inject or event.kind == AFTER_TURN
    if event.kind == SESSION_START:
        if payload.get("source") == "compact":
            event.kind = AFTER_COMPACTION
        else:
            event.start_reason = get_string(payload, "source")
    return event


def format_command_response(event: HookEvent, agent_text: str, user_text: str) -> str:
    response: dict[str, object] = {}
    if agent_text:
        response["hookSpecificOutput"] = {"hookEventName": event.native_name, "additionalContext": agent_text}
    if user_text:
        response["systemMessage"] = user_text
    return json.dumps(response)


def format_shim_response(event: HookEvent, agent_text: str, user_text: str) -> str:
    """Return the response that the JavaScript shims in `hooks/` read."""
    return json.dumps({"agentText": agent_text, "userText": user_text})
