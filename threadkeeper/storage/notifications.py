"""What hooks deliver, and what they have delivered. Hooks import this module.

The worker and `check` publish findings, and any code can queue a message or a handoff. A hook reads and claims them in
one transaction, so concurrent hooks neither lose nor repeat one.
"""

import json
import sqlite3
import time

from threadkeeper.storage.database import BUSY_TIMEOUT_SECONDS, open_state_database

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

USER_INTERVAL_SECONDS = 86_400
FIX_COLUMNS = ("fix_fingerprint", "fix_target")
MESSAGE_RETENTION_SECONDS = 7 * 86_400
THREAD_RETENTION_SECONDS = 90 * 86_400

MIGRATIONS = (
    """
    CREATE TABLE cached_values (name TEXT PRIMARY KEY, value JSON TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE publications (
        workspace TEXT PRIMARY KEY, project TEXT NOT NULL, checked_at REAL NOT NULL, file_signatures JSON TEXT NOT NULL
    );
    CREATE TABLE findings (
        workspace TEXT NOT NULL, id TEXT NOT NULL, rank INTEGER NOT NULL, kind TEXT NOT NULL,
        is_warning INTEGER NOT NULL, principal TEXT, thread_ids TEXT NOT NULL, originated_at REAL NOT NULL,
        checked_at REAL NOT NULL, text_en TEXT NOT NULL, text_zh TEXT NOT NULL, lesson TEXT NOT NULL,
        fix_fingerprint TEXT NOT NULL,
        -- The files that a lesson would be written to. NULL until the worker has planned the fix.
        fix_target TEXT, PRIMARY KEY (workspace, id)
    ) WITHOUT ROWID;
    CREATE TABLE withdrawals (
        project TEXT NOT NULL, finding_id TEXT NOT NULL, withdrawn_at REAL NOT NULL, PRIMARY KEY (project, finding_id)
    ) WITHOUT ROWID;
    CREATE TABLE threads (
        id TEXT PRIMARY KEY, runtime TEXT NOT NULL, project TEXT NOT NULL, active_at REAL NOT NULL DEFAULT 0,
        -- Written by hooks.
        principal TEXT, language TEXT, hook_called_at REAL, started_at REAL, last_event JSON TEXT,
        prompt_count INTEGER NOT NULL DEFAULT 0, last_reply_prompt INTEGER,
        compacted_at REAL NOT NULL DEFAULT 0, compaction_times JSON TEXT NOT NULL DEFAULT '[]',
        -- Written with each publication.
        size_bytes INTEGER NOT NULL DEFAULT 0, context_tokens INTEGER NOT NULL DEFAULT 0, compaction_threshold INTEGER,
        compaction_count INTEGER NOT NULL DEFAULT 0, is_size_silenced INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    CREATE TABLE deliveries (
        recipient TEXT NOT NULL, key TEXT NOT NULL, delivered_at REAL NOT NULL,
        fix_fingerprint TEXT, fix_target TEXT, PRIMARY KEY (recipient, key)
    ) WITHOUT ROWID;
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, thread_id TEXT NOT NULL, created_at REAL NOT NULL,
        text_en TEXT NOT NULL, text_zh TEXT NOT NULL, is_for_user INTEGER NOT NULL, change_id INTEGER,
        -- The last prompt at which a bare `undo` refers to `change_id`. NULL until the agent has the message.
        undo_until_prompt INTEGER
    );
    CREATE INDEX messages_by_thread ON messages (thread_id);
    CREATE TABLE handoffs (
        old_thread_id TEXT PRIMARY KEY, runtime TEXT NOT NULL, principal TEXT NOT NULL, text TEXT NOT NULL,
        launch_directory TEXT NOT NULL, bookmark_key TEXT, new_thread_id TEXT, created_at REAL NOT NULL,
        requires_clear INTEGER NOT NULL, is_fallback INTEGER NOT NULL
    );
    """,
)


class NotificationStore:
    def __init__(self, timeout: float = BUSY_TIMEOUT_SECONDS) -> None:
        self.connection = open_state_database("notifications.db", MIGRATIONS, timeout)
        self.connection.row_factory = sqlite3.Row

    # Values

    def get_cached_value(self, name: str) -> object:
        row = self._select_row("SELECT value FROM cached_values WHERE name = ?", name)
        return json.loads(row["value"]) if row else None

    def set_cached_value(self, name: str, value: object) -> None:
        self.connection.execute("INSERT OR REPLACE INTO cached_values VALUES (?, ?)", (name, json.dumps(value)))

    def record_installation_time(self, installed_at: float) -> float:
        """Store `installed_at` unless a time is stored already, and return the stored time."""
        stored = self.get_cached_value("installed_at")
        if isinstance(stored, float):
            return stored
        self.set_cached_value("installed_at", installed_at)
        return installed_at

    # Messages and handoffs

    def queue_message(
        self, thread_id: str, text_en: str, text_zh: str, *, change_id: int | None = None, is_for_user: bool = True
    ) -> None:
        """Tell the thread's agent once, and its user too if `is_for_user`. The texts quote no repository.

        With `change_id`, the hook adds how to undo that change, and accepts the reply `undo` for it.
        """
        self.connection.execute(
            "INSERT INTO messages (thread_id, created_at, text_en, text_zh, is_for_user, change_id)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (thread_id, time.time(), text_en, text_zh, is_for_user, change_id),
        )

    def list_messages(self, thread_id: str) -> list[sqlite3.Row]:
        """Return the thread's messages, delivered or not, oldest first."""
        return self._select_rows("SELECT * FROM messages WHERE thread_id = ? ORDER BY id", thread_id)

    def delete_messages(self, change_id: int) -> None:
        self.connection.execute("DELETE FROM messages WHERE change_id = ?", (change_id,))

    def set_undo_limit(self, message_id: int, last_prompt: int) -> None:
        self.connection.execute("UPDATE messages SET undo_until_prompt = ? WHERE id = ?", (last_prompt, message_id))

    def queue_handoff(
        self,
        *,
        runtime: str,
        old_thread_id: str,
        principal: str,
        text: str,
        launch_directory: str,
        bookmark_key: str | None = None,
        new_thread_id: str | None = None,
        requires_clear: bool = False,
        is_fallback: bool = False,
    ) -> None:
        """Deliver `text`, which has the markers of injected text, to `new_thread_id`.

        Without that, it goes to the next thread that `principal` starts under `bookmark_key` or, without a key, in
        `launch_directory`. The hook then records the rotation. With `requires_clear`, that thread must start with the
        runtime's clear command. With `is_fallback`, the handoff lapses once any other thread of the project is active.
        """
        row = (old_thread_id, runtime, principal, text, launch_directory, bookmark_key, new_thread_id, time.time())
        query = "INSERT OR REPLACE INTO handoffs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self.connection.execute(query, (*row, requires_clear, is_fallback))

    def redirect_thread(self, thread_id: str, new_thread_id: str) -> None:
        """Address the messages and the handoff for `thread_id` to `new_thread_id`."""
        for table, column in (("messages", "thread_id"), ("handoffs", "new_thread_id")):
            self.connection.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (new_thread_id, thread_id))

    def list_handoffs(self, runtime: str) -> list[sqlite3.Row]:
        """Return the handoffs for `runtime`, newest first."""
        return self._select_rows("SELECT * FROM handoffs WHERE runtime = ? ORDER BY created_at DESC", runtime)

    def assign_handoff(self, old_thread_id: str, new_thread_id: str) -> None:
        query = "UPDATE handoffs SET new_thread_id = ? WHERE old_thread_id = ?"
        self.connection.execute(query, (new_thread_id, old_thread_id))

    def get_handoff_recipient(self, old_thread_id: str) -> str | None:
        """Return the thread that the handoff of `old_thread_id` went to, or None while it waits for one."""
        row = self._select_row("SELECT new_thread_id FROM handoffs WHERE old_thread_id = ?", old_thread_id)
        return row["new_thread_id"] if row else None

    def delete_handoff(self, old_thread_id: str) -> None:
        self.connection.execute("DELETE FROM handoffs WHERE old_thread_id = ?", (old_thread_id,))

    # Findings

    def get_publication(self, workspace: str) -> sqlite3.Row | None:
        return self._select_row("SELECT * FROM publications WHERE workspace = ?", workspace)

    def get_newest_publication(self, project: str) -> sqlite3.Row | None:
        return self._select_row("SELECT * FROM publications WHERE project = ? ORDER BY checked_at DESC", project)

    def replace_publication(self, publication: Mapping[str, object], findings: Iterable[Mapping[str, object]]) -> None:
        """Store one row of `publications`, and make `findings` the rows of its workspace."""
        with self.connection:
            self.connection.execute("DELETE FROM findings WHERE workspace = :workspace", publication)
            self._replace_row("publications", publication)
            for finding in findings:
                self._replace_row("findings", finding)

    def list_findings(self, workspace: str, thread_id: str | None = None) -> list[sqlite3.Row]:
        """Return the published findings with `is_withdrawn`. With `thread_id`, other threads' hints are left out."""
        return self._select_rows(
            "SELECT findings.*, coalesce(withdrawn_at >= findings.checked_at, 0) AS is_withdrawn"
            " FROM findings JOIN publications USING (workspace)"
            " LEFT JOIN withdrawals ON withdrawals.project = publications.project AND finding_id = id"
            " WHERE workspace = ? AND (is_warning OR coalesce(instr(thread_ids, ?), 1)) ORDER BY rank",
            workspace,
            thread_id,
        )

    def set_fix_target(self, workspace: str, finding_id: str, fix_target: str) -> None:
        query = "UPDATE findings SET fix_target = ? WHERE workspace = ? AND id = ?"
        self.connection.execute(query, (fix_target, workspace, finding_id))

    def set_withdrawn(self, project: str, finding_id: str, is_withdrawn: bool) -> None:
        """Hold back a finding that was fixed or dismissed, until a check that starts later publishes it again."""
        row = {"project": project, "finding_id": finding_id, "withdrawn_at": time.time() if is_withdrawn else 0}
        self._replace_row("withdrawals", row)

    # Threads

    def get_thread(self, thread_id: str) -> sqlite3.Row | None:
        return self._select_row("SELECT * FROM threads WHERE id = ?", thread_id)

    def update_thread(self, thread_id: str, runtime: str, project: str, **columns: object) -> sqlite3.Row:
        """Set `columns` of the thread's row, which is created if it is missing, and return the row."""
        values = {"id": thread_id, "runtime": runtime, "project": project, **columns}
        assignments = ", ".join(f"{name} = excluded.{name}" for name in list(values)[1:])
        query = f"INSERT INTO threads {_format_columns(values)} ON CONFLICT DO UPDATE SET {assignments} RETURNING *"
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

    # Deliveries

    def get_deliveries(self, recipient: str) -> dict[str, sqlite3.Row]:
        """Return by key what was last delivered to `recipient`, which is a thread or a user."""
        return {row["key"]: row for row in self._select_rows("SELECT * FROM deliveries WHERE recipient = ?", recipient)}

    def get_delivery_time(self, recipient: str, key: str) -> float:
        """Return 0 if `key` was never delivered to `recipient`."""
        row = self._select_row("SELECT delivered_at FROM deliveries WHERE recipient = ? AND key = ?", recipient, key)
        return row["delivered_at"] if row else 0.0

    def record_delivery(self, recipient: str, key: str, finding: sqlite3.Row | None = None) -> None:
        """For a `finding`, also record its fix as it was described."""
        fix = {name: finding[name] for name in FIX_COLUMNS} if finding else {}
        self._replace_row("deliveries", {"recipient": recipient, "key": key, "delivered_at": time.time(), **fix})

    def was_delivered_today(self, recipient: str, key: str) -> bool:
        """Return whether `recipient` received `key` within the last day."""
        return time.time() - self.get_delivery_time(recipient, key) < USER_INTERVAL_SECONDS

    def claim_daily_delivery(self, recipient: str, key: str) -> bool:
        """Record a delivery and return True, unless `recipient` received `key` within the last day."""
        if self.was_delivered_today(recipient, key):
            return False
        self.record_delivery(recipient, key)
        return True

    def delete_delivery(self, recipient: str, key: str) -> None:
        self.connection.execute("DELETE FROM deliveries WHERE recipient = ? AND key = ?", (recipient, key))

    def delete_expired_rows(self, now: float) -> None:
        with self.connection:
            for table, column, retention in (
                ("messages", "created_at", MESSAGE_RETENTION_SECONDS),
                ("withdrawals", "withdrawn_at", THREAD_RETENTION_SECONDS),
                ("handoffs", "created_at", THREAD_RETENTION_SECONDS),
                ("threads", "active_at", THREAD_RETENTION_SECONDS),
                ("deliveries", "delivered_at", THREAD_RETENTION_SECONDS),
            ):
                self.connection.execute(f"DELETE FROM {table} WHERE {column} < ?", (now - retention,))

    def _select_rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        return self.connection.execute(query, parameters).fetchall()

    def _select_row(self, query: str, *parameters: object) -> sqlite3.Row | None:
        return next(iter(self._select_rows(query, *parameters)), None)

    def _replace_row(self, table: str, values: Mapping[str, object]) -> None:
        self.connection.execute(f"INSERT OR REPLACE INTO {table} {_format_columns(values)}", values)


def _format_columns(values: Mapping[str, object]) -> str:
    return f"({', '.join(values)}) VALUES (:{', :'.join(values)})"
