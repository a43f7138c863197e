"""Opens OpenCode's database, and interprets what hooks need of it. Hooks import this module."""

import sqlite3

from threadkeeper.runtimes.shared.databases import RuntimeDatabase

REQUIRED_COLUMNS = {
    "session": (
        "id",
        "parent_id",
        "directory",
        "revert",
        "permission",
        "time_created",
        "time_updated",
        "time_archived",
    ),
    "message": ("id", "session_id", "time_created", "time_updated", "data"),
    "part": ("id", "message_id", "session_id", "data"),
}
DATA_SIZE = "octet_length(data)" if sqlite3.sqlite_version_info >= (3, 43) else "length(CAST(data AS BLOB))"
"""The SQL for a row's size in bytes. `octet_length` does not read the value."""


class SessionDatabase(RuntimeDatabase):
    """One consistent state of the database. Listing the sources has checked its schema."""

    def __enter__(self) -> SessionDatabase:
        self.begin_snapshot()
        return self


def is_headless_session(permission: str | None) -> bool:
    """`opencode run` denies its sessions the tools that need a person."""
    return '"plan_exit"' in (permission or "")
