"""The entry point and its error boundary: `threadkeeper-hook RUNTIME [--plugin | --status-line]`.

Runtimes block the prompt on exit code 2, so there is no argument parser, and the exit code is always 0.
"""

import os
import sys

USAGE = "Usage: threadkeeper-hook RUNTIME [--plugin | --status-line]\nRuntimes call it; see `threadkeeper install`.\n"


def main() -> None:
    try:
        _write_output(_run_hook(sys.argv[1:]))
    except Exception as error:
        from threadkeeper.storage.failure_log import log_failure

        log_failure("hook", error)
    finally:
        # Skipping the interpreter's shutdown also skips the databases' checkpoints, which the worker performs.
        os._exit(0)


def _run_hook(arguments: list[str]) -> str:
    if not arguments or arguments[0].startswith("-") or os.isatty(0):
        os.write(2, USAGE.encode())
        return ""
    content = sys.stdin.buffer.read()

    from threadkeeper.core.exclusions import is_disabled

    if is_disabled():
        return ""

    import json

    from threadkeeper.runtimes.registry import RUNTIME_NAMES

    runtime, *options = arguments
    if runtime not in RUNTIME_NAMES:
        raise ValueError(f"unknown runtime {runtime!r}; run `threadkeeper install` again")
    payload = json.loads(content.decode("utf-8-sig", "replace"))
    if not isinstance(payload, dict):
        raise ValueError("stdin is not a JSON object")

    from threadkeeper.storage.recovery import run_with_recovery

    return run_with_recovery(lambda: _respond_to_payload(runtime, payload, options))


def _respond_to_payload(runtime: str, payload: dict[str, object], options: list[str]) -> str:
    from threadkeeper.runtimes.registry import load_hook_protocol_module

    protocol = load_hook_protocol_module(runtime)
    event = protocol.parse_event(payload)
    if event is None:
        return ""
    if "--status-line" in options:
        from threadkeeper.hook.status_line import format_status_line

        return format_status_line(runtime, event)

    from threadkeeper.hook.handler import handle_event

    agent_text, user_text = handle_event(runtime, event, is_plugin="--plugin" in options)
    return protocol.format_response(event, agent_text, user_text) if agent_text or user_text else ""


def _write_output(text: str) -> None:
    if text:
        sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
        sys.stdout.buffer.flush()
