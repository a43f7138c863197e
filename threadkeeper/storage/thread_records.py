"""What must be remembered about a thread: its principal and its rotations. Hooks import this module."""

import time

from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.storage.database import BUSY_TIMEOUT_SECONDS, open_data_database

MIGRATIONS = (
    """
    CREATE TABLE principals (thread_id TEXT PRIMARY KEY, principal TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE rotations (
        old_thread_id TEXT NOT NULL, new_thread_id TEXT NOT NULL, rotated_at REAL NOT NULL,
        PRIMARY KEY (new_thread_id, old_thread_id)
    ) WITHOUT ROWID;
    """,
)


class ThreadRecords:
    def __init__(self, timeout: float = BUSY_TIMEOUT_SECONDS) -> None:
        self.connection = open_data_database("threads.db", MIGRATIONS, timeout)

    def record_principals(self, principals_by_thread: dict[str, str]) -> None:
        """The first known principal of a thread is final. A thread without one is `unknown`."""
        rows = [item for item in principals_by_thread.items() if item[1] != UNKNOWN_PRINCIPAL]
        if rows:
            with self.connection:
                self.connection.executemany(
                    "INSERT INTO principals VALUES (?, ?) ON CONFLICT DO UPDATE SET principal = excluded.principal"
                    f" WHERE principal = '{UNKNOWN_PRINCIPAL}'",
                    rows,
                )

    def record_client_principal(self, thread_id: str, principal: str) -> None:
        """Store what a hook saw at a thread's start. Even `unknown` takes precedence over the transcript's header."""
        self.connection.execute("INSERT OR IGNORE INTO principals VALUES (?, ?)", (thread_id, principal))

    def get_principal(self, thread_id: str) -> str:
        row = self.connection.execute("SELECT principal FROM principals WHERE thread_id = ?", (thread_id,)).fetchone()
        return row[0] if row else UNKNOWN_PRINCIPAL

    def get_principals(self) -> dict[str, str]:
        return dict(self.connection.execute("SELECT thread_id, principal FROM principals"))

    def record_rotation(self, old_thread_id: str, new_thread_id: str) -> None:
        self.connection.execute(
            "INSERT OR IGNORE INTO rotations VALUES (?, ?, ?)", (old_thread_id, new_thread_id, time.time())
        )

    def delete_rotation(self, old_thread_id: str, new_thread_id: str) -> None:
        self.connection.execute(
            "DELETE FROM rotations WHERE old_thread_id = ? AND new_thread_id = ?", (old_thread_id, new_thread_id)
        )

    def get_rotation_times(self) -> dict[str, float]:
        """Return when each rotated thread was last rotated."""
        return dict(self.connection.execute("SELECT old_thread_id, max(rotated_at) FROM rotations GROUP BY 1"))

    def get_lineage(self, thread_id: str) -> tuple[str, ...]:
        """Return `thread_id` and the threads that it was rotated from, at any distance."""
        rows = self.connection.execute(
            "WITH RECURSIVE lineage(id) AS"
            " (SELECT ? UNION SELECT old_thread_id FROM rotations, lineage WHERE new_thread_id = id)"
            " SELECT id FROM lineage",
            (thread_id,),
        )
        return tuple(row[0] for row in rows)
