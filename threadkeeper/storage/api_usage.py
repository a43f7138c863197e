"""The Anthropic back end's state: each day's spending, which is user data, and its cached answers and failures."""

import datetime
import time
from typing import NamedTuple

from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.storage.database import open_cache_database, open_data_database

SPENDING_MIGRATIONS = ("CREATE TABLE spending (day TEXT PRIMARY KEY, cost_usd REAL NOT NULL) WITHOUT ROWID;",)
ANSWER_MIGRATIONS = (
    """
    CREATE TABLE answers (key TEXT PRIMARY KEY, answer BLOB NOT NULL);
    CREATE TABLE failures (key TEXT PRIMARY KEY, failure_count INTEGER NOT NULL, failed_at REAL NOT NULL);
    """,
)
BACKOFF_SECONDS = (0, 60, 600, 3600, SECONDS_PER_DAY)
"""The delay before a retry, after the first, second and each further consecutive failure."""


class Reservation(NamedTuple):
    day: str
    cost_usd: float


class SpendingLedger:
    """A request reserves its highest possible cost first, so neither concurrency nor a crash can exceed the cap."""

    def __init__(self) -> None:
        self.connection = open_data_database("spending.db", SPENDING_MIGRATIONS)

    def get_spending_today(self) -> float:
        row = self.connection.execute("SELECT cost_usd FROM spending WHERE day = ?", (_get_today(),)).fetchone()
        return row[0] if row else 0.0

    def reserve_cost(self, cost_usd: float, daily_budget_usd: float) -> Reservation | None:
        """Return None if `cost_usd` would take today's spending above `daily_budget_usd`."""
        reservation = Reservation(_get_today(), cost_usd)
        with self.connection:
            if self.get_spending_today() + cost_usd > daily_budget_usd:
                return None
            self._add_cost(*reservation)
        return reservation

    def settle_reservation(self, reservation: Reservation, actual_cost_usd: float) -> None:
        self._add_cost(reservation.day, actual_cost_usd - reservation.cost_usd)

    def _add_cost(self, day: str, cost_usd: float) -> None:
        self.connection.execute(
            "INSERT INTO spending VALUES (?1, ?2) ON CONFLICT DO UPDATE SET cost_usd = cost_usd + ?2", (day, cost_usd)
        )


class AnswerCache:
    def __init__(self) -> None:
        self.connection = open_cache_database("answers.db", ANSWER_MIGRATIONS)

    def get_answer(self, key: str) -> bytes | None:
        row = self.connection.execute("SELECT answer FROM answers WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def store_answer(self, key: str, answer: bytes) -> None:
        self.connection.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, answer))

    def clear_answers(self) -> None:
        """Answers quote conversations, so whatever erases a quote calls this too."""
        self.connection.execute("DELETE FROM answers")
        self.connection.truncate_log()

    def record_failure(self, key: str) -> None:
        self.connection.execute(
            "INSERT INTO failures VALUES (?1, 1, ?2)"
            " ON CONFLICT DO UPDATE SET failure_count = failure_count + 1, failed_at = ?2",
            (key, time.time()),
        )

    def clear_failures(self, key: str) -> None:
        self.connection.execute("DELETE FROM failures WHERE key = ?", (key,))

    def is_backing_off(self, key: str) -> bool:
        row = self.connection.execute("SELECT failure_count, failed_at FROM failures WHERE key = ?", (key,)).fetchone()
        return row is not None and time.time() < row[1] + BACKOFF_SECONDS[min(row[0], len(BACKOFF_SECONDS)) - 1]


def _get_today() -> str:
    return datetime.date.today().isoformat()
