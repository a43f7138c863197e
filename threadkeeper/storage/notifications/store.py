"""The notification database. Hooks import this module.

The worker and `check` publish findings, and any code can queue a message or a handoff. A hook reads and claims them in
one transaction, so concurrent hooks neither lose nor repeat one.
"""

import json
import sqlite3

from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.storage.database import BUSY_TIMEOUT_SECONDS, open_state_database
from threadkeeper.storage.notifications.deliveries import Deliveries
from threadkeeper.storage.notifications.mailbox import Mailbox
from threadkeeper.storage.notifications.publications import Publications
from threadkeeper.storage.notifications.threads import ThreadStates

MESSAGE_RETENTION_SECONDS = 7 * SECONDS_PER_DAY
THREAD_RETENTION_SECONDS = 90 * SECONDS_PER_DAY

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
        self.mailbox = Mailbox(self.connection)
        self.publications = Publications(self.connection)
        self.threads = ThreadStates(self.connection)
        self.deliveries = Deliveries(self.connection)

    def get_cached_value(self, name: str) -> object:
        row = self.connection.execute("SELECT value FROM cached_values WHERE name = ?", (name,)).fetchone()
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
