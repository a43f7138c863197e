"""The current state of a thread, for deciding whether its bookmark can move."""

import contextlib
import os
import time

from threadkeeper.core.errors import ConflictError
from threadkeeper.core.formatting import Text
from threadkeeper.core.rotation import Activity
from threadkeeper.core.threads import Thread, ThreadSource
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.runtimes.registry import load_bookmark_module, load_threads_module

SETTLE_SECONDS = 2.0
"""After the runtime's last write, a bridge still stores its bookmark, and a hook still reports `/clear`."""


def find_thread(context: Context, workspace: str, thread_id: str | None) -> Thread | None:
    threads = load_threads(context, [workspace])
    return next((thread for thread in threads if thread.id == thread_id and thread.is_trusted), None)


def get_activity(context: Context, thread: Thread) -> Activity:
    """An agent's sandbox can hide the runtime's process, but the agent's own thread is always running."""
    if thread.id == context.calling_thread_id:
        return "running"
    return load_bookmark_module(thread.runtime).get_activity(thread)


def get_write_time(thread: Thread) -> float:
    """Return when `thread` was last written, cheaply enough for polling. For rows, that is when it was loaded."""
    if not thread.sources[0].row_key:
        with contextlib.suppress(FileNotFoundError):
            return os.path.getmtime(thread.path)
    return thread.updated_at


def get_settle_delay(thread: Thread) -> float:
    """Return the seconds until SETTLE_SECONDS have passed since the last write to `thread`."""
    age_seconds = time.time() - get_write_time(thread)
    return SETTLE_SECONDS - age_seconds if -SETTLE_SECONDS < age_seconds < SETTLE_SECONDS else 0.0


def has_grown(thread: Thread) -> bool:
    """Return whether anything was appended to `thread` after it was loaded."""
    current: dict[str, ThreadSource] = {
        source.key: source for source in load_threads_module(thread.runtime).list_sources()
    }
    pairs = ((source, current.get(source.key, source)) for source in thread.sources)
    return any(
        new.size_bytes > old.size_bytes if old.size_bytes else new.signature != old.signature for old, new in pairs
    )


def require_no_new_turn(context: Context, thread: Thread, *, may_be_open: bool) -> None:
    """Raise ConflictError if the handoff and the archive would miss a turn, or a process would reclaim the bookmark."""
    activity = get_activity(context, thread)
    if activity == "running" or (activity == "open" and not may_be_open) or has_grown(thread):
        raise ConflictError(
            Text(
                f"thread {thread.id} was used during the rotation, so its bookmark stays. Run the command again.",
                f"换线程期间，线程 {thread.id} 又有了新消息。请重试。",
            )
        )
