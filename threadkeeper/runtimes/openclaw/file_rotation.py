"""Rotates a session of the file generation by editing its entry in `sessions.json`, which the gateway rereads.

The gateway's own reset renames the transcript, deletes it 30 days later, and cannot be undone.
"""

import os
import time
from typing import Any

import msgspec

from threadkeeper.core.atomic_files import remove_temporary_file, write_file_atomically
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.rotation import RotationPlan
from threadkeeper.core.text_files import read_file_bytes
from threadkeeper.runtimes.openclaw.session_files import MAX_STORE_BYTES, STORE_NAME

_THREAD_FIELDS = frozenset(
    {
        *("sessionId", "sessionFile", "sessionStartedAt", "systemSent", "abortedLastRun", "status", "startedAt"),
        *("endedAt", "runtimeMs", "inputTokens", "outputTokens", "totalTokens", "totalTokensFresh", "cacheRead"),
        *("cacheWrite", "estimatedCostUsd", "compactionCount", "compactionCheckpoints", "contextBudgetStatus"),
        *("memoryFlushAt", "memoryFlushCompactionCount", "memoryFlushContextHash", "skillsSnapshot"),
        *("systemPromptReport", "cliSessionIds", "cliSessionBindings", "claudeCliSessionId"),
    }
)
"""The fields that describe the thread. The others, such as the route and the chosen model, belong to the chat."""


def prepare_rotation(plan: RotationPlan) -> None:
    entry = _read_store(plan)[plan.bookmark_key or ""]
    fields = {name: value for name, value in entry.items() if name in _THREAD_FIELDS}
    plan.state = {"fields": msgspec.json.encode(fields).decode()}


def apply_rotation(plan: RotationPlan) -> None:
    """The gateway creates the transcript with the next message."""
    directory, name = os.path.split(plan.old_path or "")
    path = os.path.join(directory, name.replace(plan.old_thread_id or "", plan.token))
    fields = {"sessionId": plan.token, "sessionFile": path, "sessionStartedAt": int(time.time() * 1000)}
    if not _swap_fields(plan, plan.old_thread_id, fields):
        raise ConflictError(f"{plan.bookmark_key} has moved to another thread, so its bookmark stays")
    plan.new_thread_id, plan.new_path = plan.token, path


def revert_rotation(plan: RotationPlan) -> None:
    remove_temporary_file(_get_store_path(plan))
    session_id = _read_store(plan).get(plan.bookmark_key or "", {}).get("sessionId")
    if session_id == plan.old_thread_id or (session_id != plan.token and plan.new_thread_id is None):
        return
    if not os.path.exists(plan.old_path or ""):
        raise ThreadkeeperError(
            f"OpenClaw has deleted {plan.old_path}. Run `threadkeeper archive restore {plan.old_thread_id}`, "
            "then undo this change by its number."
        )
    # With its old start time, the daily reset would end the restored thread at its next message.
    fields = msgspec.json.decode(plan.state["fields"]) | {"sessionStartedAt": int(time.time() * 1000)}
    if not _swap_fields(plan, plan.token, fields):
        raise ConflictError(f"OpenClaw has reset {plan.bookmark_key} since the rotation, so `undo` was refused")


def _swap_fields(plan: RotationPlan, expected_id: str | None, fields: dict[str, Any]) -> bool:
    """Replace the thread's fields in the entry if it names `expected_id`, and return whether it did."""
    store, key = _read_store(plan), plan.bookmark_key or ""
    if store.get(key, {}).get("sessionId") != expected_id:
        return False
    store[key] = fields | {name: value for name, value in store[key].items() if name not in _THREAD_FIELDS}
    write_file_atomically(_get_store_path(plan), msgspec.json.format(msgspec.json.encode(store), indent=2))
    return True


def _read_store(plan: RotationPlan) -> dict[str, dict[str, Any]]:
    path = _get_store_path(plan)
    try:
        return msgspec.json.decode(read_file_bytes(path, MAX_STORE_BYTES) or b"{}", type=dict[str, dict[str, Any]])
    except msgspec.DecodeError as error:
        raise ThreadkeeperError(f"{path} is invalid ({error}); run `openclaw doctor`") from error


def _get_store_path(plan: RotationPlan) -> str:
    return os.path.join(os.path.dirname(plan.old_path or ""), STORE_NAME)
