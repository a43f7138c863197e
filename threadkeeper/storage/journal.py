"""The journal: every change, with what is needed to undo it."""

from typing import Literal

import msgspec
from msgspec import Struct

from threadkeeper.core.errors import DamagedDataError
from threadkeeper.core.formatting import Text
from threadkeeper.storage.database import open_data_database

MIGRATIONS = (
    """
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, workspace TEXT NOT NULL, state TEXT NOT NULL,
        entry JSON TEXT NOT NULL, steps JSON TEXT NOT NULL
    );
    CREATE INDEX changes_by_state ON changes (state);
    """,
)

type ChangeState = Literal["applying", "applied", "undoing", "undone", "rolled-back"]


class JournalEntry(Struct, kw_only=True):
    id: int = 0
    workspace: str
    state: ChangeState = "applying"
    created_at: float
    summary: Text
    principal: str
    thread_id: str = ""
    """The thread from which the change was made, which tells the users of the unknown principal apart."""
    is_automatic: bool = False
    job_token: str = ""
    """The worker's job that applied or undid the change. That job runs again if its worker is killed."""
    finding_id: str | None = None
    thread_update: str | None = None


class Journal:
    def __init__(self) -> None:
        self.connection = open_data_database("journal.db", MIGRATIONS)

    def add_entry(self, entry: JournalEntry, steps: str) -> None:
        """Store `entry` with its encoded `steps`, and assign its ID."""
        with self.connection:
            query = "INSERT INTO changes (workspace, state, entry, steps) VALUES (?, '', '', '') RETURNING id"
            entry.id = self.connection.execute(query, (entry.workspace,)).fetchall()[0][0]
            self.update_entry(entry, steps)

    def update_entry(self, entry: JournalEntry, steps: str) -> None:
        self.connection.execute(
            "UPDATE changes SET state = ?, entry = ?, steps = ? WHERE id = ?",
            (entry.state, msgspec.json.encode(entry).decode(), steps, entry.id),
        )

    def delete_entry(self, change_id: int) -> None:
        self.connection.execute("DELETE FROM changes WHERE id = ?", (change_id,))

    def get_entry(self, change_id: int) -> JournalEntry | None:
        return next(iter(self._select_entries("id = ?", change_id)), None)

    def get_steps(self, change_id: int) -> str:
        steps: str = self.connection.execute("SELECT steps FROM changes WHERE id = ?", (change_id,)).fetchone()[0]
        return steps

    def list_entries(self, workspace: str | None = None) -> list[JournalEntry]:
        """Return the changes of `workspace`, or of all workspaces, newest first."""
        return self._select_entries("workspace = coalesce(?, workspace)", workspace)

    def list_interrupted_entries(self) -> list[JournalEntry]:
        return self._select_entries("state IN (?, ?)", "applying", "undoing")

    def _select_entries(self, condition: str, *parameters: object) -> list[JournalEntry]:
        rows = self.connection.execute(f"SELECT entry FROM changes WHERE {condition} ORDER BY id DESC", parameters)
        try:
            return [msgspec.json.decode(row[0], type=JournalEntry) for row in rows]
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedDataError(self.connection.path, error) from error
