"""The payloads of the pi extension in `hooks/pi/`. Hooks import this module."""

import os

from threadkeeper.core.hook_event import (
    AFTER_COMPACTION,
    AFTER_TURN,
    BEFORE_COMPACTION,
    BEFORE_TURN,
    SESSION_END,
    SESSION_START,
    HookEvent,
)
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.runtimes.shared.hooks.payloads import format_shim_response, get_string

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

INJECTED_TEXT_PERSISTS = True
DEFAULT_RESERVED_TOKENS = 16_384
EVENT_KINDS = {
    "session_start": SESSION_START,
    "before_agent_start": BEFORE_TURN,
    "agent_end": AFTER_TURN,
    "session_before_compact": BEFORE_COMPACTION,
    "session_compact": AFTER_COMPACTION,
    "session_shutdown": SESSION_END,
}

format_response = format_shim_response


def parse_event(payload: dict[str, Any]) -> HookEvent | None:
    name, reason = get_string(payload, "event") or "", get_string(payload, "reason")
    # Without a file, the run was started with `--no-session` and leaves no thread.
    if name not in EVENT_KINDS or reason == "reload" or not (path := get_string(payload, "sessionFile")):
        return None
    thread_id, directory = get_string(payload, "sessionId"), get_string(payload, "cwd")
    if not (thread_id and directory):
        raise ValueError(f"the {name} payload lacks `sessionId` or `cwd`")
    event = HookEvent(EVENT_KINDS[name], name, thread_id, directory)
    event.transcript_path = path
    is_interactive = payload.get("mode") == "tui"
    event.principal = LOCAL_PRINCIPAL if is_interactive else UNKNOWN_PRINCIPAL
    event.can_inject = event.kind in (SESSION_START, BEFORE_TURN, AFTER_COMPACTION)
    event.can_notify_user = is_interactive and (event.can_inject or event.kind == AFTER_TURN)
    if event.kind == SESSION_START:
        # The reason is `startup` even with `--continue`, but a new thread has no file before its first prompt.
        is_new = reason != "fork" and not os.path.exists(path)
        event.start_reason = ("clear" if reason == "new" else "startup") if is_new else "resume"
        event.should_record_principal = is_new
    elif prompt := get_string(payload, "prompt"):
        from threadkeeper.runtimes.pi.prompts import extract_typed_text

        event.prompt = extract_typed_text(prompt) or None
    if isinstance(usage := payload.get("contextUsage"), dict):
        tokens, window = usage.get("tokens"), usage.get("contextWindow")
        if isinstance(tokens, int) and isinstance(window, int) and window > DEFAULT_RESERVED_TOKENS:
            event.context_tokens, event.compaction_threshold = tokens, window - DEFAULT_RESERVED_TOKENS
    return event


def get_calling_thread_id() -> str | None:
    return os.environ.get("PI_SESSION_ID") or None
