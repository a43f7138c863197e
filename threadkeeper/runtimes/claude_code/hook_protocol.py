"""Claude Code's hook and status line payloads. Hooks import this module."""

import os

from threadkeeper.core.hook_event import MID_TURN, HookEvent
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.runtimes.shared.hooks.payloads import format_command_response, get_string, parse_command_event

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

INJECTED_TEXT_PERSISTS = True
INTERACTIVE_ENTRYPOINTS = frozenset({"cli", "claude-vscode", "claude-desktop"})
UNIDENTIFIED_SENDER = "channel:unidentified"

format_response = format_command_response


def parse_event(payload: dict[str, Any]) -> HookEvent | None:
    event = parse_command_event(payload) if "hook_event_name" in payload else _parse_status_line(payload)
    if event is None:
        return None
    # `cwd` follows the agent's `cd` commands.
    event.launch_directory = os.environ.get("CLAUDE_PROJECT_DIR") or event.launch_directory
    is_interactive = os.environ.get("CLAUDE_CODE_ENTRYPOINT") in INTERACTIVE_ENTRYPOINTS
    event.principal = LOCAL_PRINCIPAL if is_interactive else UNKNOWN_PRINCIPAL
    if isinstance(context_tokens := payload.get("context_tokens"), int):
        event.context_tokens = context_tokens
    if event.prompt and "<" in event.prompt:
        _unwrap_prompt(event, event.prompt.strip(), is_interactive)
    return event


def get_calling_thread_id() -> str | None:
    return os.environ.get("CLAUDE_CODE_SESSION_ID") or None


def _unwrap_prompt(event: HookEvent, prompt: str, is_interactive: bool) -> None:
    from threadkeeper.runtimes.claude_code.prompts import extract_typed_text, parse_channel_messages

    if not prompt.startswith("<channel "):
        event.prompt = extract_typed_text(prompt) or None
    elif is_interactive:
        messages = parse_channel_messages(prompt)
        senders = {principal for principal, _ in messages}
        event.principal = messages[0][0] if len(senders) == 1 else UNIDENTIFIED_SENDER
        event.prompt = messages[0][1] if len(messages) == 1 else None
    else:
        event.prompt = None  # Any user of a bridge can type a channel's tag.


def _parse_status_line(payload: dict[str, Any]) -> HookEvent | None:
    thread_id, directory = get_string(payload, "session_id"), get_string(payload, "cwd")
    if not (thread_id and directory):
        return None
    event = HookEvent(MID_TURN, "statusLine", thread_id, directory)
    event.transcript_path = get_string(payload, "transcript_path")
    if usage := (payload.get("context_window") or {}).get("current_usage"):
        event.context_tokens = sum(count for count in usage.values() if isinstance(count, int))
    return event
