"""Codex's hook payloads. Hooks import this module."""

import json
import os

from threadkeeper.core.hook_event import HookEvent
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.runtimes.shared.hooks.payloads import format_command_response, parse_command_event

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

INJECTED_TEXT_PERSISTS = True
INTERACTIVE_ORIGINATORS = frozenset({"codex-tui", "codex_cli_rs", "codex_vscode", "codex_desktop", "Codex Desktop"})
MAX_HEADER_BYTES = 1024 * 1024

format_response = format_command_response


def parse_event(payload: dict[str, Any]) -> HookEvent | None:
    event = parse_command_event(payload)
    if event is not None:
        event.principal = _read_principal(event.transcript_path)
        if event.prompt and event.prompt.lstrip().startswith(("<", "# ")):
            from threadkeeper.runtimes.codex.prompts import extract_typed_text

            event.prompt = extract_typed_text(event.prompt) or None
    return event


def get_calling_thread_id() -> str | None:
    return os.environ.get("CODEX_THREAD_ID") or None


def get_client_principal(source: object, originator: str | None) -> str:
    """Return the principal of a thread whose `session_meta` has these fields."""
    is_interactive = source == "cli" or (originator in INTERACTIVE_ORIGINATORS and source not in ("exec", "mcp"))
    return LOCAL_PRINCIPAL if is_interactive else UNKNOWN_PRINCIPAL


def _read_principal(transcript_path: str | None) -> str:
    """Only the rollout's first record shows which client started the thread."""
    try:
        with open(transcript_path or os.devnull, "rb") as stream:
            metadata = json.loads(stream.readline(MAX_HEADER_BYTES))["payload"]
        return get_client_principal(metadata.get("source"), metadata.get("originator"))
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return UNKNOWN_PRINCIPAL
