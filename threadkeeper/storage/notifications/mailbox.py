"""The messages and handoffs that wait for a thread. Hooks import this module."""

import sqlite3
import time

from threadkeeper.core.formatting import Text
from threadkeeper.storage.notifications.tables import Table


class Mailbox(Table):
    def queue_message(
        self, thread_id: str, text: Text, *, change_id: int | None = None, is_for_user: bool = True
    ) -> None:
        """Tell the thread's agent once, and its user too if `is_for_user`. `text` quotes no repository.

        With `change_id`, the hook adds how to undo that change, and accepts the reply `undo` for it.
        """
        self.connection.execute(
            "INSERT INTO messages (thread_id, created_at, text_en, text_zh, is_for_user, change_id)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (thread_id, time.time(), text.en, text.zh, is_for_user, change_id),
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

    def replace_handoff_text(self, old_text: str, new_text: str) -> None:
        self.connection.execute("UPDATE handoffs SET text = replace(text, ?, ?)", (old_text, new_text))
