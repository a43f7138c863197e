"""Gemini CLI's bookmark: `--resume latest` opens the launch directory's transcript with the greatest `lastUpdated`."""

import contextlib
import os
import time
import uuid
from pathlib import Path
from typing import NamedTuple

from threadkeeper.core.errors import ThreadkeeperError, UnreadableFileError
from threadkeeper.core.injected_text import strip_injected_text
from threadkeeper.core.rotation import Activity, ArchiveMember, RotationPlan
from threadkeeper.core.threads import IDLE_SECONDS, Thread
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.runtimes.gemini_cli import projects
from threadkeeper.runtimes.gemini_cli.documents import read_document
from threadkeeper.runtimes.gemini_cli.headers import read_thread_header
from threadkeeper.runtimes.gemini_cli.locations import get_projects_directory
from threadkeeper.runtimes.gemini_cli.prompts import extract_typed_text
from threadkeeper.runtimes.gemini_cli.records import RECORD_DECODER, Record
from threadkeeper.runtimes.gemini_cli.threads import list_project_sources
from threadkeeper.runtimes.shared import seeds
from threadkeeper.runtimes.shared.activity import infer_activity, list_runtime_processes
from threadkeeper.runtimes.shared.origins import list_ancestors
from threadkeeper.runtimes.shared.transcripts.jsonl import parse_timestamp, read_last_records
from threadkeeper.runtimes.shared.transcripts.long_lines import MAX_LINE_BYTES

RESUME_COMMAND = "gemini --resume latest"
CLEAR_COMMAND: str | None = "/clear"
UNIDENTIFIED_THREAD_ID = "gemini-cli:unidentified"
MAX_BACKDATING_SECONDS = SECONDS_PER_DAY
"""Gemini CLI deletes a thread 30 days after its `lastUpdated`, so backdating shortens its life."""


class _Transcript(NamedTuple):
    last_updated: float
    started_at: float
    thread_id: str
    path: str


def get_activity(thread: Thread) -> Activity:
    has_process = bool(list_runtime_processes("gemini", thread.launch_directory or thread.workspace))
    return infer_activity(thread, has_process=has_process, unfinished_turn_time=_get_unfinished_turn_time(thread.path))


def get_bookmarked_thread_id(launch_directory: str, bookmark_key: str | None) -> str | None:
    transcripts = _list_transcripts(projects.find_project_directory(launch_directory))
    return transcripts[-1].thread_id if transcripts else None


def find_running_thread_id(working_directory: str) -> str | None:
    """Return the thread whose shell tool works in `working_directory`.

    If several turns are running, the result is UNIDENTIFIED_THREAD_ID, whose principal is unknown.
    """
    directories = filter(None, map(projects.find_project_directory, list_ancestors(working_directory)))
    transcripts = sorted(item for directory in directories for item in _list_transcripts(directory))
    cutoff = time.time() - IDLE_SECONDS
    running_ids = {item.thread_id for item in transcripts if (_get_unfinished_turn_time(item.path) or 0) > cutoff}
    if len(running_ids) > 1:
        return UNIDENTIFIED_THREAD_ID
    return next(iter(running_ids), None)


def list_archive_members(thread: Thread) -> list[ArchiveMember]:
    """Gemini CLI moves long tool output to files, which it deletes with the thread."""
    output_paths = (Path(thread.path).parents[1] / "tool-outputs" / f"session-{thread.id}").rglob("*")
    outputs = sorted(str(path) for path in output_paths if path.is_file(follow_symlinks=False))
    sources = [source.path for source in thread.sources]
    return seeds.build_file_members([thread.path, *sources, *outputs], get_projects_directory())


def prepare_rotation(plan: RotationPlan) -> None:
    if not os.path.isabs(plan.launch_directory):
        raise ThreadkeeperError("the thread's launch directory is unknown; start `gemini` there once, and try again")
    # A bridge in a container sees another launch directory, but always the old transcript's directory.
    is_beside_old = plan.is_detached and plan.old_path
    directory = (
        Path(plan.old_path or "").parents[1]
        if is_beside_old
        else projects.choose_project_directory(plan.launch_directory)
    )
    # Deleting a transcript also deletes every file whose name ends in the same 8 characters of an ID.
    thread_id = plan.token
    while any(directory.glob(f"chats/*-{thread_id[:8]}.json*")):
        thread_id = str(uuid.uuid4())
    newest_time = max((item.last_updated for item in _list_transcripts(directory)), default=time.time())
    updated_at = newest_time - 1 if plan.is_detached else seeds.get_time_after(newest_time)
    now = seeds.format_current_time()
    header = {
        "sessionId": thread_id,
        "projectHash": projects.compute_project_hash(plan.launch_directory),
        "startTime": now,
        "lastUpdated": seeds.format_time(updated_at),
        "kind": "main",
        "summary": plan.title,
    }
    prompt = {"id": str(uuid.uuid4()), "timestamp": now, "type": "user", "content": [{"text": plan.handoff}]}
    path = directory / "chats" / f"session-{now[:16].replace(':', '-')}-{thread_id[:8]}.jsonl"
    plan.state = {"thread_id": thread_id, "path": str(path), "seed": seeds.encode_records([header, prompt])}


def apply_rotation(plan: RotationPlan) -> None:
    path = plan.state["path"]
    projects.claim_project_directory(Path(path).parents[1], plan.launch_directory)
    seeds.write_seed(path, plan.state["seed"])
    plan.new_thread_id, plan.new_path = plan.state["thread_id"], path


def revert_rotation(plan: RotationPlan) -> None:
    """The order of two transcripts changes only by an appended operation, which goes to the new one if it can."""
    seeds.remove_unused_seed(plan.state["path"], plan.state["seed"])
    transcripts = _list_transcripts(Path(plan.state["path"]).parents[1])
    old = next((item for item in reversed(transcripts) if item.thread_id == plan.old_thread_id), None)
    if plan.is_detached or old is None or transcripts[-1].thread_id != (plan.new_thread_id or plan.state["thread_id"]):
        return
    newest = transcripts[-1]
    can_backdate = old == transcripts[-2] and newest.last_updated - old.last_updated < MAX_BACKDATING_SECONDS
    if can_backdate or old.path.endswith(".json"):
        _append_last_updated(newest.path, old.last_updated - seeds.TIME_STEP_SECONDS)
    else:
        _append_last_updated(old.path, seeds.get_time_after(newest.last_updated))


def _list_transcripts(project_directory: Path | None) -> list[_Transcript]:
    """Return the transcripts that can be resumed, the bookmarked one last."""
    transcripts = []
    for source in list_project_sources(str(project_directory)) if project_directory else ():
        with contextlib.suppress(OSError, UnreadableFileError):
            if (header := read_thread_header(source.path)) and header.parent_id is None:
                last_updated = _read_last_updated(source.path) or header.started_at
                transcripts.append(_Transcript(last_updated, header.started_at, header.thread_id, source.path))
    return sorted(transcripts)


def _read_last_updated(path: str) -> float:
    if path.endswith(".json"):
        return parse_timestamp(read_document(path)[0].last_updated)
    for max_bytes in (16 * 1024, MAX_LINE_BYTES):
        for record in read_last_records(path, RECORD_DECODER, max_bytes):
            if last_updated := (record.update or record).last_updated:
                return parse_timestamp(last_updated)
    return os.path.getmtime(path)


def _append_last_updated(path: str, timestamp: float) -> None:
    # The newline separates the operation from a last line that a killed process left incomplete.
    operation = "\n" + seeds.encode_records([{"$set": {"lastUpdated": seeds.format_time(timestamp)}}])
    with open(path, "ab") as stream:
        stream.write(operation.encode())


def _get_unfinished_turn_time(path: str) -> float | None:
    with contextlib.suppress(FileNotFoundError):
        for record in () if path.endswith(".json") else read_last_records(path, RECORD_DECODER):
            if record.rewind_to or record.patch or record.type in ("user", "gemini", "error"):
                is_unfinished = record.tool_calls or record.is_tool_result or _is_prompt(record)
                return os.path.getmtime(path) if is_unfinished else None
    return None


def _is_prompt(record: Record) -> bool:
    return record.type == "user" and bool(strip_injected_text(extract_typed_text(record.text)))
