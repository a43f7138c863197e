"""The findings that the user silenced, per project."""

from msgspec import Struct

from threadkeeper.storage.database import open_data_database

MIGRATIONS = (
    """
    CREATE TABLE dismissals (
        project TEXT NOT NULL, finding_id TEXT NOT NULL, expires_at REAL, is_by_agent INTEGER NOT NULL,
        PRIMARY KEY (project, finding_id)
    ) WITHOUT ROWID;
    """,
)


class Dismissal(Struct, frozen=True):
    expires_at: float | None = None
    is_by_agent: bool = False
    """A dismissal by the agent only demotes the finding to a hint."""


class Dismissals:
    def __init__(self) -> None:
        self.connection = open_data_database("dismissals.db", MIGRATIONS)

    def get_dismissals(self, project: str, now: float) -> dict[str, Dismissal]:
        """Return the unexpired dismissals of `project` by finding ID."""
        rows = self.connection.execute(
            "SELECT finding_id, expires_at, is_by_agent FROM dismissals"
            " WHERE project = ? AND (expires_at IS NULL OR expires_at > ?)",
            (project, now),
        )
        return {finding_id: Dismissal(expires_at, bool(is_by_agent)) for finding_id, expires_at, is_by_agent in rows}

    def set_dismissal(self, project: str, finding_id: str, dismissal: Dismissal | None) -> None:
        if dismissal is None:
            self.connection.execute(
                "DELETE FROM dismissals WHERE project = ? AND finding_id = ?", (project, finding_id)
            )
        else:
            row = (project, finding_id, dismissal.expires_at, dismissal.is_by_agent)
            self.connection.execute("INSERT OR REPLACE INTO dismissals VALUES (?, ?, ?, ?)", row)
