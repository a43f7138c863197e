"""Codex's bookmark: `resume --last` opens the most recently updated thread of the launch directory in its database.

The new thread is a rollout that this module writes, because `thread/start` cannot keep the old thread's `source`,
and a bridge's thread would then become the one that the terminal interface resumes.
"""

import contextlib
import os
import re
import sqlite3
import sys
import time
import uuid
from pathlib import Path
from typing import Any

from threadkeeper.core.injected_text import mark_injected_text
from threadkeeper.core.rotation import Activity, ArchiveMember, RotationPlan
from threadkeeper.core.threads import Thread
from threadkeeper.runtimes.codex.app_server import find_executable, start_app_server
from threadkeeper.runtimes.codex.locations import get_codex_home
from threadkeeper.runtimes.shared import seeds

RESUME_COMMAND = "codex resume --last"
CLEAR_COMMAND: str | None = "/clear"
TAIL_BYTES = 256 * 1024
INHERITED_FIELDS = frozenset(
    {
        "account_scoped",
        "base_instructions",
        "cli_version",
        "dynamic_tools",
        "git",
        "history_mode",
        "memory_mode",
        "model_provider",
        "multi_agent_version",
        "originator",
        "runtime_workspace_roots",
        "source",
        "thread_source",
    }
)
"""The fields of `session_meta` that describe how a thread runs, and hold none of its conversation."""
DEFAULT_METADATA = {"originator": "codex-tui", "source": "cli", "cli_version": "0.0.0"}


def get_activity(thread: Thread) -> Activity:
    if not _is_loaded(thread.id):
        return "closed"
    with open(thread.path, "rb") as stream:
        stream.seek(max(os.path.getsize(thread.path) - TAIL_BYTES, 0))
        events = re.findall(rb'"type": ?"(task_started|task_complete|turn_aborted)"', stream.read(TAIL_BYTES))
        is_mid_turn = events[-1] == b"task_started" if events else stream.tell() > TAIL_BYTES
    return "running" if is_mid_turn else "open"


def get_bookmarked_thread_id(launch_directory: str, bookmark_key: str | None) -> str | None:
    thread_ids = _query_database(
        "SELECT id FROM threads WHERE cwd = ? AND NOT archived AND preview != '' AND source NOT LIKE '{%'"
        " ORDER BY updated_at_ms DESC LIMIT 1",
        launch_directory,
    )
    return next(iter(thread_ids), None)


def list_archive_members(thread: Thread) -> list[ArchiveMember]:
    return seeds.build_file_members([source.path for source in thread.sources], get_codex_home())


def prepare_rotation(plan: RotationPlan) -> None:
    if not plan.is_detached:
        find_executable()
    thread_id = str(uuid.uuid7())
    timestamp = seeds.format_current_time()
    identity = {"id": thread_id, "session_id": thread_id, "timestamp": timestamp, "cwd": plan.launch_directory}
    metadata = _read_inherited_metadata(plan.old_path) | identity | ({"source": "exec"} if plan.is_detached else {})
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": plan.handoff}]}
    records = [("session_meta", metadata), ("response_item", message)]
    if not plan.is_detached:
        records.append(("event_msg", _build_preview_event(metadata, mark_injected_text(plan.title))))
    name = time.strftime(f"%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{thread_id}.jsonl")
    plan.state = {
        "thread_id": thread_id,
        "path": str(Path(get_codex_home(), "sessions", name)),
        "seed": seeds.encode_records(
            {"timestamp": timestamp, "ordinal": ordinal, "type": record_type, "payload": payload}
            for ordinal, (record_type, payload) in enumerate(records)
        ),
        "subagent_ids": " ".join(_list_subagent_ids(plan.old_thread_id or "")),
    }


def apply_rotation(plan: RotationPlan) -> None:
    seeds.write_seed(plan.state["path"], plan.state["seed"])
    plan.new_thread_id, plan.new_path = plan.state["thread_id"], plan.state["path"]
    if not plan.is_detached:
        with start_app_server() as server:  # Naming a rollout adds it to the database.
            server.call_method("thread/name/set", threadId=plan.new_thread_id, name=plan.title)


def revert_rotation(plan: RotationPlan) -> None:
    new_id, path, seed = plan.state["thread_id"], plan.state["path"], plan.state["seed"]
    if not _is_loaded(new_id):
        if not _query_database("SELECT id FROM threads WHERE id = ?", new_id):
            seeds.remove_unused_seed(path, seed)
        elif not plan.is_detached and seeds.is_unused_seed(path, seed):
            with start_app_server() as server:
                server.call_method("thread/delete", threadId=new_id)
    bookmarked_id = None if plan.is_detached else get_bookmarked_thread_id(plan.launch_directory, None)
    if plan.old_thread_id and bookmarked_id == (plan.new_thread_id or new_id):
        _bookmark_old_thread(plan, plan.old_thread_id)


def _bookmark_old_thread(plan: RotationPlan, old_id: str) -> None:
    """Archiving and unarchiving is the only way to make a thread the most recent one without appending to it."""
    with start_app_server() as server:
        if not _is_archived(old_id):
            server.call_method("thread/archive", threadId=old_id)
        # Archiving includes the subagents. The old thread comes last, so a killed run is repeated in full.
        for thread_id in filter(_is_archived, [*plan.state["subagent_ids"].split(), old_id]):
            server.call_method("thread/unarchive", threadId=thread_id)


def _read_inherited_metadata(old_path: str | None) -> dict[str, Any]:
    """For work from another runtime, the model settings come from the newest Codex thread, or else the config."""
    query = "SELECT rollout_path FROM threads WHERE source NOT LIKE '{%' ORDER BY updated_at_ms DESC LIMIT 1"
    template_path = old_path or next(filter(os.path.exists, _query_database(query)), None)
    payloads: dict[str, dict[str, Any]] = {}
    if template_path:
        from compression import zstd

        with zstd.open(template_path) if template_path.endswith(".zst") else open(template_path, "rb") as stream:
            for record in seeds.parse_records(stream.read(seeds.MAX_HEAD_BYTES)):
                if isinstance(record.get("payload"), dict):
                    payloads.setdefault(str(record.get("type")), record["payload"])
    fields = payloads.get("turn_context", {}) | payloads.get("session_meta", {})
    names = INHERITED_FIELDS if old_path else {"cli_version", "history_mode", "multi_agent_version"}
    metadata = DEFAULT_METADATA | {name: value for name, value in fields.items() if name in names}
    if old_path is None:
        with start_app_server() as server:
            metadata["model_provider"] = server.call_method("config/read")["config"].get("model_provider") or "openai"
    return metadata


def _build_preview_event(metadata: dict[str, Any], text: str) -> dict[str, Any]:
    """`--last` skips a thread without a preview, which Codex takes from the first user message event."""
    if metadata.get("history_mode") != "paginated":
        return {"type": "user_message", "message": text}
    now_ms = int(time.time() * 1000)
    return {
        "type": "item_completed",
        "thread_id": metadata["id"],
        "turn_id": "handoff",
        "item": {"type": "UserMessage", "id": str(uuid.uuid7()), "content": [{"type": "text", "text": text}]},
        "started_at_ms": now_ms,
        "completed_at_ms": now_ms,
    }


def _list_subagent_ids(thread_id: str) -> list[str]:
    return _query_database(
        "WITH RECURSIVE tree(id) AS (SELECT ?1 UNION SELECT child_thread_id FROM thread_spawn_edges, tree"
        " WHERE parent_thread_id = id) SELECT id FROM tree JOIN threads USING (id) WHERE id != ?1 AND NOT archived",
        thread_id,
    )


def _is_archived(thread_id: str) -> bool:
    return bool(_query_database("SELECT id FROM threads WHERE id = ? AND archived", thread_id))


def _is_loaded(thread_id: str) -> bool:
    """Return whether a process holds the thread's writer lock. A killed process leaves the file, but not the lock."""
    try:
        with Path(get_codex_home(), "thread-writer-locks", f"{thread_id}.lock").open("rb") as stream:
            if sys.platform == "win32":
                stream.read(1)
            else:
                import fcntl

                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError, PermissionError:
        return True
    return False


def _query_database(query: str, *parameters: str) -> list[str]:
    """Return the first column of `query` on the newest generation of Codex's database, which is opened read-only."""
    paths = sorted(Path(get_codex_home()).glob("state_*.sqlite"), key=lambda path: (len(path.name), path.name))
    if not paths:
        return []
    with contextlib.closing(sqlite3.connect(f"{paths[-1].as_uri()}?mode=ro", uri=True)) as connection:
        return [row[0] for row in connection.execute(query, parameters)]
