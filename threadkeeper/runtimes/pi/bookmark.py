"""pi's bookmark: `--continue` opens the launch directory's transcript with the newest modification time."""

import contextlib
import os
import time
from collections.abc import Mapping

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.rotation import Activity, ArchiveMember, RotationPlan
from threadkeeper.core.threads import Thread
from threadkeeper.runtimes.pi.session_directories import get_configured_directory, get_session_directory
from threadkeeper.runtimes.pi.threads import list_directory_sources, read_header
from threadkeeper.runtimes.shared import seeds
from threadkeeper.runtimes.shared.activity import infer_activity, list_runtime_processes
from threadkeeper.runtimes.shared.transcripts.entries import ENTRY_DECODER
from threadkeeper.runtimes.shared.transcripts.jsonl import read_last_records

RESUME_COMMAND = "pi --continue"
CLEAR_COMMAND: str | None = "/new"
FORMAT_VERSION = 3


def get_activity(thread: Thread) -> Activity:
    has_process = bool(list_runtime_processes("pi", thread.launch_directory or thread.workspace))
    return infer_activity(thread, has_process=has_process, unfinished_turn_time=_get_unfinished_turn_time(thread.path))


def get_bookmarked_thread_id(launch_directory: str, bookmark_key: str | None) -> str | None:
    return _find_newest_thread(get_session_directory(launch_directory), launch_directory)[0]


def list_archive_members(thread: Thread) -> list[ArchiveMember]:
    paths = [source.path for source in thread.sources]
    return seeds.build_file_members(paths, os.path.dirname(os.path.dirname(thread.path)))


def prepare_rotation(plan: RotationPlan) -> None:
    now = seeds.format_current_time()
    header = {"type": "session", "version": FORMAT_VERSION, "id": plan.token, "cwd": plan.launch_directory}
    title = {"type": "session_info", "id": plan.token[:8], "parentId": None, "name": plan.title}
    handoff = {"type": "custom_message", "id": plan.token[-8:], "parentId": title["id"], "customType": "threadkeeper"}
    lineage = {"parentSession": plan.old_path} if plan.old_path else {}
    records: list[Mapping[str, object]] = [
        header | lineage,
        title,
        {**handoff, "content": plan.handoff, "display": True},
    ]
    # A bridge in a container sees another launch directory, but always the old transcript's directory.
    is_beside_old = plan.is_detached and plan.old_path
    directory = os.path.dirname(plan.old_path or "") if is_beside_old else get_session_directory(plan.launch_directory)
    path = os.path.join(directory, f"{now.replace(':', '-').replace('.', '-')}_{plan.token}.jsonl")
    plan.state = {"path": path, "seed": seeds.encode_records({**record, "timestamp": now} for record in records)}


def apply_rotation(plan: RotationPlan) -> None:
    path = plan.state["path"]
    _, newest_time = _find_newest_thread(os.path.dirname(path), plan.launch_directory)
    modified_at = newest_time - 1 if plan.is_detached else seeds.get_time_after(newest_time)
    seeds.write_seed(path, plan.state["seed"], modified_at)
    plan.new_thread_id, plan.new_path = plan.token, path


def revert_rotation(plan: RotationPlan) -> None:
    path = plan.state["path"]
    seeds.remove_unused_seed(path, plan.state["seed"])
    newest_id, newest_time = _find_newest_thread(os.path.dirname(path), plan.launch_directory)
    if plan.old_path and not plan.is_detached and newest_id == (plan.new_thread_id or plan.token):
        os.utime(plan.old_path, (time.time(), seeds.get_time_after(newest_time)))


def _find_newest_thread(directory: str, launch_directory: str) -> tuple[str | None, float]:
    """Return its ID and modification time, or None and the current time."""
    is_shared = bool(get_configured_directory())
    for source in sorted(list_directory_sources(directory), key=lambda source: -source.modified_at):
        with contextlib.suppress(OSError, UnreadableFileError):
            if (header := read_header(source)) and (header.launch_directory == launch_directory or not is_shared):
                return header.thread_id, source.modified_at
    return None, time.time()


def _get_unfinished_turn_time(path: str) -> float | None:
    with contextlib.suppress(FileNotFoundError):
        for entry in read_last_records(path, ENTRY_DECODER):
            if message := entry.message:
                is_unfinished = message.role in ("user", "toolResult") or message.stop_reason == "toolUse"
                return os.path.getmtime(path) if is_unfinished else None
    return None
