"""A chat bridge that starts one runtime process per message, and stores its bookmarks in SQLite."""

import contextlib
import sqlite3
from pathlib import Path

AGENT_ID = "main"
STORE_CONFIG = """\
bookmarks:
  - sqlite: ~/bridge/store/bridge.db
    table: sessions
    key_columns: [chat_id, agent_id]
    thread_column: session_id
"""


class Bridge:
    def __init__(self, driver=None):
        self.driver = driver
        self.path = Path.home() / "bridge" / "store" / "bridge.db"
        self.path.parent.mkdir(parents=True)
        self.execute_query("PRAGMA journal_mode = WAL")
        self.execute_query(
            "CREATE TABLE sessions (chat_id TEXT NOT NULL, agent_id TEXT NOT NULL, session_id TEXT NOT NULL,"
            " updated_at TEXT NOT NULL DEFAULT 'initial', PRIMARY KEY (chat_id, agent_id))"
        )

    def execute_query(self, query, *parameters):
        with contextlib.closing(sqlite3.connect(self.path, autocommit=True)) as connection:
            return connection.execute(query, parameters).fetchall()

    def get_thread_id(self, chat_id):
        rows = self.execute_query("SELECT session_id FROM sessions WHERE chat_id = ?", chat_id)
        return rows[0][0] if rows else None

    def set_thread_id(self, chat_id, thread_id):
        query = "INSERT OR REPLACE INTO sessions (chat_id, agent_id, session_id) VALUES (?, ?, ?)"
        self.execute_query(query, chat_id, AGENT_ID, thread_id)

    def send_message(self, chat_id, text, *replies):
        """Run one turn. Like real bridges, it writes the bookmark again when the turn ends."""
        turn = self.driver.run_turn(text, *replies, resume=self.get_thread_id(chat_id))
        self.set_thread_id(chat_id, turn.thread_id)
        return turn
