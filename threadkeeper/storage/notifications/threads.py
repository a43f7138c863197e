"""What hooks and checks last reported about each thread. Hooks import this module."""

import sqlite3

from threadkeeper.storage.notifications.tables import Table, format_columns


class ThreadStates(Table):
    def get_thread(self, thread_id: str) -> sqlite3.Row | None:
        return self._select_row("SELECT * FROM threads WHERE id = ?", thread_id)

    def update_thread(self, thread_id: str, runtime: str, project: str, **columns: object) -> sqlite3.Row:
        """Set `columns` of the thread's row, which is created if it is missing, and return the row."""
        values = {"id": thread_id, "runtime": runtime, "project": project, **columns}
        assignments = ", ".join(f"{name} = excluded.{name}" for name in list(values)[1:])
        query = f"INSERT INTO threads {format_columns(values)} ON CONFLICT DO UPDATE SET {assignments} RETURNING *"
        row: sqlite3.Row = self.connection.execute(query, values).fetchall()[0]
        return row

    def list_active_thread_ids(self, project: str | None, since: float) -> list[str]:
        """Return the threads of `project`, or of all projects, that were active after `since`."""
        query = "SELECT id FROM threads WHERE project = coalesce(?, project) AND active_at > ?"
        return [row["id"] for row in self._select_rows(query, project, since)]

    def get_last_language(self, principal: str) -> str | None:
        query = "SELECT language FROM threads WHERE principal = ? AND language NOT NULL ORDER BY active_at DESC LIMIT 1"
        row = self._select_row(query, principal)
        return row["language"] if row else None

    def get_last_hook_time(self, runtime: str) -> float | None:
        query = "SELECT max(hook_called_at) FROM threads WHERE runtime = ?"
        called_at: float | None = self._select_rows(query, runtime)[0][0]
        return called_at
