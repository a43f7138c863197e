"""Claude Code's bookmark: `--continue` opens the launch directory's transcript with the newest modification time."""

import contextlib
import os
import time
import uuid
from pathlib import Path

import msgspec

from threadkeeper.core.rotation import Activity, ArchiveMember, RotationPlan
from threadkeeper.core.threads import Thread
from threadkeeper.runtimes.claude_code.locations import (
    get_config_directory,
    get_project_directory,
    get_projects_directory,
)
from threadkeeper.runtimes.shared import seeds
from threadkeeper.runtimes.shared.processes import is_process_running

RESUME_COMMAND = "claude --continue"
CLEAR_COMMAND: str | None = "/clear"
INTERACTIVE_ENTRYPOINT = "cli"
HEADLESS_ENTRYPOINT = "sdk-cli"
"""Interactive `--continue` skips a thread that starts with this entry point."""


class _SessionFile(msgspec.Struct, rename="camel"):
    """What a Claude Code process writes about itself. The file remains if the process is killed."""

    pid: int
    session_id: str
    status: str = "idle"
    proc_start: str | None = None


def get_activity(thread: Thread) -> Activity:
    statuses = _list_process_statuses(thread.id)
    if not statuses:
        return "closed"
    return "open" if statuses == {"idle"} else "running"


def get_bookmarked_thread_id(launch_directory: str, bookmark_key: str | None) -> str | None:
    times = _get_modification_times(Path(get_project_directory(launch_directory)))
    return max(times, key=times.__getitem__, default=None)


def list_archive_members(thread: Thread) -> list[ArchiveMember]:
    """Besides subagents, a thread's directory holds oversized tool results and pasted images."""
    paths = Path(thread.path).with_suffix("").rglob("*")
    attachments = sorted(str(path) for path in paths if path.is_file(follow_symlinks=False))
    sources = [source.path for source in thread.sources]
    return seeds.build_file_members([thread.path, *sources, *attachments], get_projects_directory())


def prepare_rotation(plan: RotationPlan) -> None:
    is_headless = plan.is_detached or (plan.old_path is not None and _is_headless_thread(plan.old_path))
    prompt = {
        "parentUuid": None,
        "isSidechain": False,
        "type": "user",
        "entrypoint": HEADLESS_ENTRYPOINT if is_headless else INTERACTIVE_ENTRYPOINT,
        "message": {"role": "user", "content": plan.handoff},
        "uuid": str(uuid.uuid4()),
        "timestamp": seeds.format_current_time(),
        "cwd": plan.launch_directory,
        "sessionId": plan.token,
    }
    title = {"type": "custom-title", "customTitle": plan.title, "sessionId": plan.token}
    # A bridge in a container sees another launch directory, but always the old transcript's directory.
    is_beside_old = plan.is_detached and plan.old_path
    directory = os.path.dirname(plan.old_path or "") if is_beside_old else get_project_directory(plan.launch_directory)
    plan.state = {"path": os.path.join(directory, f"{plan.token}.jsonl"), "seed": seeds.encode_records([title, prompt])}


def apply_rotation(plan: RotationPlan) -> None:
    path = Path(plan.state["path"])
    newest_time = max(_get_modification_times(path.parent).values(), default=time.time())
    # A detached seed is older than the current bookmark from its first moment, so a kill cannot move the bookmark.
    modified_at = newest_time - 1 if plan.is_detached else seeds.get_time_after(newest_time)
    seeds.write_seed(str(path), plan.state["seed"], modified_at)
    plan.new_thread_id, plan.new_path = plan.token, str(path)


def revert_rotation(plan: RotationPlan) -> None:
    path = Path(plan.state["path"])
    if not _list_process_statuses(plan.token):
        seeds.remove_unused_seed(str(path), plan.state["seed"])
    times = _get_modification_times(path.parent)
    new_id = plan.new_thread_id or plan.token
    if plan.old_path and not plan.is_detached and new_id in times and times[new_id] == max(times.values()):
        os.utime(plan.old_path, (time.time(), seeds.get_time_after(times[new_id])))


def _list_process_statuses(thread_id: str) -> set[str]:
    statuses = set()
    for path in Path(get_config_directory(), "sessions").glob("*.json"):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            session = msgspec.json.decode(path.read_bytes(), type=_SessionFile)
            if session.session_id == thread_id and is_process_running(session.pid, session.proc_start):
                statuses.add(session.status)
    return statuses


def _get_modification_times(directory: Path) -> dict[str, float]:
    times = {}
    for path in directory.glob("*.jsonl"):
        with contextlib.suppress(FileNotFoundError):
            times[path.stem] = path.stat().st_mtime
    return times


def _is_headless_thread(path: str) -> bool:
    with open(path, "rb") as stream:
        records = seeds.parse_records(stream.read(seeds.MAX_HEAD_BYTES))
    return next((str(record["entrypoint"]) for record in records if "entrypoint" in record), "").startswith("sdk")
