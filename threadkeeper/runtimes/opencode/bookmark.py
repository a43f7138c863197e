"""OpenCode's bookmark: `--continue` opens the launch directory's top-level session with the greatest `time_updated`."""

import functools
import json
import os
import time
from typing import Any

import msgspec

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.rotation import Activity, ArchiveMember, RotationPlan
from threadkeeper.core.threads import Thread
from threadkeeper.runtimes.opencode import commands, exports
from threadkeeper.runtimes.opencode.database import SessionDatabase
from threadkeeper.runtimes.opencode.locations import get_database_path
from threadkeeper.runtimes.opencode.rows import MessageData, Model, SessionRows
from threadkeeper.runtimes.opencode.settings_layers import read_settings_layers
from threadkeeper.runtimes.shared import seeds
from threadkeeper.runtimes.shared.activity import infer_activity, list_runtime_processes
from threadkeeper.runtimes.shared.settings.files import get_strongest_value

RESUME_COMMAND = "opencode --continue"
CLEAR_COMMAND: str | None = "/new"
EXPORT_SIZE_FACTOR = 2
"""An export adds the IDs to each row."""
_INHERITED_FIELDS = frozenset({"version", "agent", "model", "permission"})
_SERVER_COMMANDS = frozenset({"serve", "web"})


def get_activity(thread: Thread) -> Activity:
    """A server never exits, and continues only the session that a client names."""
    with SessionDatabase(thread.path) as database:
        unfinished_turn_time = _get_unfinished_turn_time(SessionRows(database, thread.id))
    has_process = _has_client_process(thread.launch_directory)
    return infer_activity(thread, has_process=has_process, unfinished_turn_time=unfinished_turn_time)


def get_bookmarked_thread_id(launch_directory: str, bookmark_key: str | None) -> str | None:
    return _find_newest_session(launch_directory)[0]


def list_archive_members(thread: Thread) -> list[ArchiveMember]:
    """`opencode import` restores each member."""
    size_bytes = (thread.size_bytes + thread.subagent_bytes) * EXPORT_SIZE_FACTOR // len(thread.sources)
    return [
        ArchiveMember(f"{key}.json", size_bytes, functools.partial(exports.stream_export, thread.path, key))
        for key in (source.row_key for source in thread.sources)
    ]


def prepare_rotation(plan: RotationPlan) -> None:
    commands.find_executable()
    now_ms, (_, newest_time) = int(time.time() * 1000), _find_newest_session(plan.launch_directory)
    updated_at = newest_time - 1 if plan.is_detached else seeds.get_time_after(newest_time)
    session_id, message_id, part_id = (exports.generate_id(prefix, now_ms) for prefix in ("ses", "msg", "prt"))
    inherited, prompt = _read_inherited_state(plan)
    info = {"version": "0.0.0", **inherited, "id": session_id, "slug": plan.token[:8], "title": plan.title}
    info["time"] = {"created": now_ms, "updated": int(updated_at * 1000)}
    message = {"id": message_id, "sessionID": session_id, "role": "user", "time": {"created": now_ms}}
    message |= {"agent": prompt.agent or "build", "model": msgspec.to_builtins(prompt.model)}
    part = {"id": part_id, "sessionID": session_id, "messageID": message_id, "type": "text", "text": plan.handoff}
    seed = {"info": info, "messages": [{"info": message, "parts": [{**part, "synthetic": True}]}]}
    plan.state = {"thread_id": session_id, "seed": json.dumps(seed)}


def apply_rotation(plan: RotationPlan) -> None:
    commands.import_session(plan.state["seed"], plan.launch_directory)
    plan.new_thread_id, plan.new_path = plan.state["thread_id"], get_database_path()


def revert_rotation(plan: RotationPlan) -> None:
    directory, seed_id = plan.launch_directory, plan.state["thread_id"]
    if not os.path.exists(get_database_path()):
        return
    with SessionDatabase(get_database_path()) as database:
        query = "SELECT (SELECT count(*) FROM message WHERE session_id = session.id) FROM session WHERE id = ?"
        is_unused = database.select_row(query, seed_id) in ((0,), (1,))
    if is_unused and not _has_client_process(directory):
        commands.delete_session(seed_id, directory)
    is_bookmarked = get_bookmarked_thread_id(directory, None) == (plan.new_thread_id or seed_id)
    if plan.old_thread_id and is_bookmarked and not plan.is_detached:
        with SessionDatabase(get_database_path()) as database:
            info = exports.read_session_info(database, plan.old_thread_id)
        commands.import_session(json.dumps({"info": info, "messages": []}), directory)


def _has_client_process(directory: str) -> bool:
    return any(_SERVER_COMMANDS.isdisjoint(arguments) for arguments in list_runtime_processes("opencode", directory))


def _get_unfinished_turn_time(rows: SessionRows) -> float | None:
    last = next(rows.read_messages(is_reversed=True), None)
    if last is None or last.data.error:
        return None
    is_prompt = last.data.role == "user" and any(part and not part.synthetic for _, part in rows.read_parts(last.id))
    if not (is_prompt or last.data.is_streaming or last.data.finish == "tool-calls"):
        return None
    [updated_ms] = rows.database.select_row("SELECT max(time_updated) FROM part WHERE message_id = ?", last.id)
    return float(updated_ms or last.created_ms) / 1000


def _find_newest_session(launch_directory: str) -> tuple[str | None, float]:
    """Return its ID and `time_updated` in seconds, or None and the current time."""
    row = None
    if os.path.exists(path := get_database_path()):
        with SessionDatabase(path) as database:
            query = "SELECT id, time_updated FROM session WHERE directory IN (?, ?) AND parent_id IS NULL"
            directories = (launch_directory, launch_directory.replace(os.sep, "/"))
            row = database.select_row(f"{query} ORDER BY time_updated DESC", *directories)
    return (row[0], row[1] / 1000) if row else (None, time.time())


def _read_inherited_state(plan: RotationPlan) -> tuple[dict[str, Any], MessageData]:
    """Return the old session's settings, and a prompt that names the agent and the model to continue with."""
    if plan.old_thread_id and plan.old_path:
        with SessionDatabase(plan.old_path) as database:
            info = exports.read_session_info(database, plan.old_thread_id)
            prompt = SessionRows(database, plan.old_thread_id).find_last_prompt()
        inherited = {name: value for name, value in info.items() if name in _INHERITED_FIELDS}
        return inherited, prompt or _choose_default_prompt(plan.launch_directory)
    return {}, _choose_default_prompt(plan.launch_directory)


def _choose_default_prompt(launch_directory: str) -> MessageData:
    layers = read_settings_layers(launch_directory)
    provider_id, _, model_id = get_strongest_value(layers, ("model",), "").partition("/")
    model = Model(provider_id, model_id) if model_id else _find_last_used_model()
    if model is None:
        raise ThreadkeeperError(
            "OpenCode has no model to continue with; send it one prompt, or set `model` in its config"
        )
    return MessageData(agent=get_strongest_value(layers, ("default_agent",), ""), model=model)


def _find_last_used_model() -> Model | None:
    if not os.path.exists(path := get_database_path()):
        return None
    with SessionDatabase(path) as database:
        sessions = database.select_rows("SELECT id FROM session WHERE parent_id IS NULL ORDER BY time_updated DESC")
        prompts = (SessionRows(database, session_id).find_last_prompt() for (session_id,) in sessions)
        return next((prompt.model for prompt in prompts if prompt), None)
