"""OpenClaw's bookmark: each session key, one per agent and chat, names the session that its next message continues."""

import functools
import os
import time
from collections.abc import Iterator
from typing import Protocol

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.injected_text import mark_injected_text
from threadkeeper.core.rotation import Activity, ArchiveMember, RotationPlan
from threadkeeper.core.threads import Thread, ThreadSource
from threadkeeper.runtimes.openclaw import database_rotation, file_rotation, locations
from threadkeeper.runtimes.openclaw.gateway import call_gateway, find_executable
from threadkeeper.runtimes.openclaw.installation import find_plugin_fault
from threadkeeper.runtimes.openclaw.rows import has_transcripts
from threadkeeper.runtimes.openclaw.session_database import DatabaseThread, read_session
from threadkeeper.runtimes.openclaw.session_files import find_session, read_sessions
from threadkeeper.runtimes.openclaw.sessions import HEADER_RECORD_COUNT
from threadkeeper.runtimes.shared.databases import RuntimeDatabase
from threadkeeper.runtimes.shared.seeds import build_file_members

_TRANSFER_SESSION_NAME = "handoff-{token:.8}"
RESUME_COMMAND = f"openclaw tui --session {_TRANSFER_SESSION_NAME}"
CLEAR_COMMAND: str | None = None
MAX_SILENT_TURN_SECONDS = 3600
"""A session that was last written longer ago is marked as running only because its gateway was killed."""
MAX_TURN_START_SECONDS = 60
"""OpenClaw stores a prompt some seconds before it marks the session as running."""


class _RotationMethod(Protocol):
    """The module that rotates one storage generation."""

    def prepare_rotation(self, plan: RotationPlan) -> None: ...

    def apply_rotation(self, plan: RotationPlan) -> None: ...

    def revert_rotation(self, plan: RotationPlan) -> None: ...


def get_activity(thread: Thread) -> Activity:
    """Between turns, the gateway does not take the bookmark back, so a thread is never `open`."""
    source = thread.own_sources[-1]
    if source.row_key:
        is_running = _is_database_turn_running(source)
    else:
        is_marked = find_session(source.path)[1].status == "running"
        is_running = is_marked and time.time() - os.path.getmtime(source.path) < MAX_SILENT_TURN_SECONDS
    return "running" if is_running else "closed"


def get_bookmarked_thread_id(launch_directory: str, bookmark_key: str | None) -> str | None:
    for directory in locations.list_agent_directories() if bookmark_key else ():
        if bookmark_key and bookmark_key.startswith(f"agent:{os.path.basename(directory)}:"):
            if os.path.exists(path := locations.get_database_path(directory)):
                with RuntimeDatabase(path) as database:
                    if has_transcripts(database) and (session := read_session(database, bookmark_key)):
                        return session.session_id
            session = read_sessions(locations.get_sessions_directory(directory)).get(bookmark_key)
            return session.session_id if session else None
    return None


def list_archive_members(thread: Thread) -> list[ArchiveMember]:
    paths = [source.path for source in thread.sources if not source.row_key]
    members = [_build_row_member(source) for source in thread.sources if source.row_key]
    return members + build_file_members(paths, locations.get_agents_directory())


def prepare_rotation(plan: RotationPlan) -> None:
    plan.is_handoff_pending = True
    if fault := find_plugin_fault():
        raise ThreadkeeperError(
            f"OpenClaw gets the handoff from threadkeeper's plugin, which is unusable ({fault.result}). {fault.repair}"
        )
    if plan.old_thread_id is None:
        find_executable()
    elif get_bookmarked_thread_id(plan.launch_directory, plan.bookmark_key) == plan.old_thread_id:
        _select_method(plan).prepare_rotation(plan)
    else:
        raise ThreadkeeperError(f"no chat continues thread {plan.old_thread_id}; see `threadkeeper status`")


def apply_rotation(plan: RotationPlan) -> None:
    if plan.old_thread_id is None:
        _create_session(plan)
    else:
        _select_method(plan).apply_rotation(plan)


def revert_rotation(plan: RotationPlan) -> None:
    if plan.old_thread_id is not None:
        _select_method(plan).revert_rotation(plan)


def _select_method(plan: RotationPlan) -> _RotationMethod:
    return database_rotation if (plan.old_path or "").endswith(".sqlite") else file_rotation


def _create_session(plan: RotationPlan) -> None:
    """Another runtime's work gets a session of its own, so that it displaces no chat's thread."""
    result = call_gateway("sessions.create", key=_TRANSFER_SESSION_NAME.format(token=plan.token))
    plan.bookmark_key, plan.new_thread_id = result["key"], result["sessionId"]
    # The agent works in its own workspace, and the handoff's paths are relative to the project.
    plan.handoff += "\n" + mark_injected_text(f"The project is in {plan.launch_directory}.")


def _is_database_turn_running(source: ThreadSource) -> bool:
    with RuntimeDatabase(source.path) as database:
        thread = DatabaseThread(database, source.row_key)
        query = "SELECT seq, created_at FROM transcript_events WHERE session_id = ? ORDER BY seq DESC LIMIT 1"
        last_seq, created_at = database.select_row(query, source.row_key) or (0, 0)
        recent_rows = max(last_seq - HEADER_RECORD_COUNT, thread.start_seq), last_seq
        entries = thread.read_entries([recent_rows], is_reversed=True)
        last_role = next((entry.message.role for entry in entries if entry.message), None)
    age_seconds = time.time() - created_at / 1000
    is_marked = thread.session.status == "running" and age_seconds < MAX_SILENT_TURN_SECONDS
    return thread.is_current and (is_marked or (last_role == "user" and age_seconds < MAX_TURN_START_SECONDS))


def _build_row_member(source: ThreadSource) -> ArchiveMember:
    with RuntimeDatabase(source.path) as database:
        thread = DatabaseThread(database, source.row_key)
        size_bytes = thread.rows.scan_range((thread.start_seq, thread.rows.get_last_seq()))[0]
    return ArchiveMember(
        f"{source.row_key}.jsonl", size_bytes + source.size_bytes, functools.partial(_read_rows, source)
    )


def _read_rows(source: ThreadSource) -> Iterator[bytes]:
    """Yield the header and the thread's own records, without those that it copied from the thread before it."""
    with RuntimeDatabase(source.path) as database:
        thread = DatabaseThread(database, source.row_key)
        for rows in ((0, 0), (max(thread.start_seq, 1), thread.rows.get_last_seq())):
            yield from (content + b"\n" for _, content in thread.rows.read_records(rows))
