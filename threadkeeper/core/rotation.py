"""Values that pass between the rotation action and an adapter's bookmark module."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

type Activity = Literal["closed", "open", "running"]
"""`open`: a process holds the thread and would reclaim the bookmark. `running`: a turn is in progress."""


class RotationPlan(Struct, kw_only=True):
    """Everything needed to apply or revert one bookmark change. The journal stores it before anything changes."""

    runtime: str
    launch_directory: str
    handoff: str
    """The first text of the new thread, inside the markers of injected text."""
    title: str
    token: str
    """A new UUID. It is the new thread's ID where the runtime lets us choose one."""
    old_thread_id: str | None = None
    """None if the old thread belongs to another runtime."""
    old_path: str | None = None
    bookmark_key: str | None = None
    is_detached: bool = False
    """A bridge will resume the new thread by ID, so the runtime's own bookmark must not move."""
    new_thread_id: str | None = None
    new_path: str | None = None
    is_handoff_pending: bool = False
    """The new thread could not be seeded, so a hook must deliver the handoff with its first turn."""
    restored_thread_id: str | None = None
    """Set by `revert_rotation` if the runtime continues the old thread under another ID."""
    state: dict[str, str] = {}
    """The adapter's own record of the previous bookmark. `thread_id` is the new thread's ID, if it is not `token`."""


class ArchiveMember(NamedTuple):
    """One file of a thread's archive. For a thread in a database, it holds that thread's rows as JSON Lines."""

    name: str
    size_bytes: int
    """An upper estimate, for the disk space check."""
    read_chunks: Callable[[], Iterable[bytes]]
    original_path: str | None = None
    """Where a restore puts it. None if it cannot be restored as a file."""
