"""Where each finding was last reported, so that its ID works from any directory."""

from typing import NamedTuple

from threadkeeper.storage.database import open_cache_database

MIGRATIONS = (
    """
    CREATE TABLE origins (
        finding_id TEXT NOT NULL, workspace TEXT NOT NULL, used_model INTEGER NOT NULL,
        PRIMARY KEY (finding_id, workspace)
    ) WITHOUT ROWID;
    CREATE INDEX origins_by_workspace ON origins (workspace);
    """,
)


class FindingOrigin(NamedTuple):
    workspace: str
    used_model: bool


class FindingOrigins:
    def __init__(self) -> None:
        self.connection = open_cache_database("origins.db", MIGRATIONS)

    def record_origin(self, origin: FindingOrigin, finding_ids: set[str]) -> None:
        """Replace the IDs that the previous check of the same `origin` reported."""
        condition = "workspace = ? AND used_model = ?"
        rows = self.connection.execute(f"SELECT finding_id FROM origins WHERE {condition}", origin)
        if {row[0] for row in rows} != finding_ids:
            with self.connection:
                self.connection.execute(f"DELETE FROM origins WHERE {condition}", origin)
                new_rows = [(finding_id, *origin) for finding_id in finding_ids]
                self.connection.executemany("INSERT OR REPLACE INTO origins VALUES (?, ?, ?)", new_rows)

    def list_origins(self, finding_id: str) -> list[FindingOrigin]:
        rows = self.connection.execute("SELECT workspace, used_model FROM origins WHERE finding_id = ?", (finding_id,))
        return [FindingOrigin(workspace, bool(used_model)) for workspace, used_model in rows]

    def list_finding_ids(self, workspace: str) -> list[str]:
        rows = self.connection.execute("SELECT finding_id FROM origins WHERE workspace = ? ORDER BY 1", (workspace,))
        return [row[0] for row in rows]
