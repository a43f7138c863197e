"""Gemini CLI's hook payloads. Hooks import this module.

Only BeforeAgent injects text. SessionStart's context is lost on resume and after `/clear`, and in a headless run it
makes the next resume discard the prompt. PreCompress fires before every model call, so it has no hook: the worker finds
a compression in the transcript.
"""

import os
import time

from threadkeeper.core.hook_event import AFTER_TURN, BEFORE_TURN, SESSION_END, SESSION_START, HookEvent
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.runtimes.gemini_cli.locations import get_prompt_log_path
from threadkeeper.runtimes.shared.hooks.payloads import format_command_response, parse_command_event

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

INJECTED_TEXT_PERSISTS = True
EVENT_KINDS = {
    "SessionStart": SESSION_START,
    "BeforeAgent": BEFORE_TURN,
    "AfterAgent": AFTER_TURN,
    "SessionEnd": SESSION_END,
}
MAX_LOG_AGE_SECONDS = 60
LOG_TAIL_BYTES = 256 * 1024

format_response = format_command_response


def parse_event(payload: dict[str, Any]) -> HookEvent | None:
    event = parse_command_event(payload, EVENT_KINDS)
    if event is None:
        return None
    event.can_inject = event.kind == BEFORE_TURN
    is_interactive = event.start_reason == "clear" or _is_recently_logged(event)
    event.principal = LOCAL_PRINCIPAL if is_interactive else UNKNOWN_PRINCIPAL
    if event.prompt:
        from threadkeeper.runtimes.gemini_cli.prompts import extract_typed_text

        event.prompt = extract_typed_text(event.prompt) or None
    return event


def get_calling_thread_id() -> str | None:
    """The shell tool's environment names the runtime but not the thread."""
    if os.environ.get("GEMINI_CLI") != "1":
        return None
    from threadkeeper.runtimes.gemini_cli.bookmark import find_running_thread_id

    return find_running_thread_id(os.getcwd())


def _is_recently_logged(event: HookEvent) -> bool:
    if not event.transcript_path:
        return False
    try:
        with open(get_prompt_log_path(event.transcript_path), "rb") as stream:
            status = os.fstat(stream.fileno())
            stream.seek(max(status.st_size - LOG_TAIL_BYTES, 0))
            is_recent = time.time() - status.st_mtime < MAX_LOG_AGE_SECONDS
            # Quotation marks inside a logged prompt are escaped, so no prompt can match.
            return is_recent and f'"{event.thread_id}"'.encode() in stream.read()
    except OSError, ValueError:
        return False
