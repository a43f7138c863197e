"""What consolidation has processed and what the user has erased. It is user data, and holds no conversation text."""

from collections.abc import Iterable, Mapping

from threadkeeper.storage.database import open_data_database

MIGRATIONS = (
    """
    CREATE TABLE projects (project TEXT PRIMARY KEY, audited_at REAL NOT NULL DEFAULT 0) WITHOUT ROWID;
    CREATE TABLE marks (
        project TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (project, key)
    ) WITHOUT ROWID;
    CREATE TABLE erased_events (key TEXT PRIMARY KEY) WITHOUT ROWID;
    """,
)
AUTOMATIC = "automatic"
EXPLICIT = "explicit"
"""With `AUTOMATIC`, the values of a message's mark: the kind of run that processed it."""


class MemoryState:
    """A mark's key is the ID of a processed user message, or a thread's key with its size and time as the value."""

    def __init__(self) -> None:
        self.connection = open_data_database("memory.db", MIGRATIONS)

    def get_audit_times(self) -> dict[str, float]:
        """Return the time of the last complete audit for each project that has had notes."""
        return dict(self.connection.execute("SELECT project, audited_at FROM projects"))

    def record_project(self, project: str, audited_at: float = 0.0) -> None:
        self.connection.execute(
            "INSERT INTO projects VALUES (?1, ?2) ON CONFLICT DO UPDATE SET audited_at = ?2 WHERE ?2 > audited_at",
            (project, audited_at),
        )

    def get_marks(self, project: str) -> dict[str, str]:
        return dict(self.connection.execute("SELECT key, value FROM marks WHERE project = ?", (project,)))

    def set_marks(self, project: str, marks: Mapping[str, str | None]) -> None:
        """A value of None deletes the mark."""
        if marks:
            with self.connection:
                query = "DELETE FROM marks WHERE project = ? AND key = ?"
                self.connection.executemany(query, ((project, key) for key in marks))
                rows = ((project, key, value) for key, value in marks.items() if value is not None)
                self.connection.executemany("INSERT INTO marks VALUES (?, ?, ?)", rows)

    def get_erased_keys(self) -> set[str]:
        """Return the keys of the events that must never be indexed again."""
        return {key for (key,) in self.connection.execute("SELECT key FROM erased_events")}

    def record_erased_keys(self, keys: Iterable[str]) -> None:
        with self.connection:
            self.connection.executemany("INSERT OR IGNORE INTO erased_events VALUES (?)", zip(keys))
