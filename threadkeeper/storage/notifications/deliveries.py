"""What each thread and each user has received. Hooks import this module."""

import sqlite3
import time

from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.storage.notifications.tables import Table

USER_INTERVAL_SECONDS = SECONDS_PER_DAY
FIX_COLUMNS = ("fix_fingerprint", "fix_target")


def format_user_recipient(user: str, project: str) -> str:
    """Return the recipient that stands for the principal or anonymous thread `user` in `project`."""
    return f"user {user} {project}"


class Deliveries(Table):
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
