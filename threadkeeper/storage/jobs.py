"""The worker's persistent job queue. Hooks import this module."""

import json
import time

from threadkeeper.storage.database import BUSY_TIMEOUT_SECONDS, open_state_database

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

# A job with a lower number runs first, and preempts a running job of PRIORITY_BACKLOG or above.
PRIORITY_USER = 0
PRIORITY_TURN = 10
PRIORITY_BACKLOG = 20
PRIORITY_MAINTENANCE = 30

MIGRATIONS = (
    """
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, key TEXT NOT NULL, payload JSON TEXT NOT NULL,
        priority INTEGER NOT NULL, not_before REAL NOT NULL, start_count INTEGER NOT NULL DEFAULT 0,
        token TEXT NOT NULL DEFAULT (lower(hex(randomblob(8))))
    );
    CREATE UNIQUE INDEX waiting_jobs ON jobs (kind, key) WHERE start_count = 0;
    """,
)


class Job:
    """`start_count` exceeds 1 if a worker died while it ran this job. `token` stays the same then."""

    def __init__(
        self, job_id: int, kind: str, key: str, payload: str, priority: int, start_count: int, token: str
    ) -> None:
        self.id = job_id
        self.kind = kind
        self.key = key
        self.payload: dict[str, Any] = json.loads(payload)
        self.priority = priority
        self.start_count = start_count
        self.token = token


class JobQueue:
    def __init__(self, timeout: float = BUSY_TIMEOUT_SECONDS) -> None:
        self.connection = open_state_database("jobs.db", MIGRATIONS, timeout)

    def enqueue_job(
        self,
        kind: str,
        payload: dict[str, Any],
        *,
        priority: int = PRIORITY_BACKLOG,
        key: str | None = None,
        not_before: float = 0.0,
    ) -> None:
        """Add a job; `spawn_worker` then runs it. `not_before` is a Unix time.

        A waiting job with the same `kind` and `key` (by default, the same payload) takes the new payload, the more
        urgent priority and the earlier time.
        """
        encoded = json.dumps(payload, sort_keys=True)
        self.connection.execute(
            "INSERT INTO jobs (kind, key, payload, priority, not_before) VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (kind, key) WHERE start_count = 0 DO UPDATE SET payload = excluded.payload,"
            " priority = min(priority, excluded.priority), not_before = min(not_before, excluded.not_before)",
            (kind, encoded if key is None else key, encoded, priority, not_before),
        )

    def cancel_job(self, kind: str, key: str) -> bool:
        """Delete the waiting job with `kind` and `key`, and return whether there was one."""
        query = "DELETE FROM jobs WHERE kind = ? AND key = ? AND start_count = 0"
        return self.connection.execute(query, (kind, key)).rowcount > 0

    def start_next_job(self) -> Job | None:
        """Return the most urgent job that is due. It stays queued until `finish_job`. Only the worker calls this."""
        rows = self.connection.execute(
            "UPDATE jobs SET start_count = start_count + 1"
            " WHERE id = (SELECT id FROM jobs WHERE not_before <= ? ORDER BY priority, id LIMIT 1)"
            " RETURNING id, kind, key, payload, priority, start_count, token",
            (time.time(),),
        ).fetchall()
        return Job(*rows[0]) if rows else None

    def finish_job(self, job: Job, retry_delay: float | None = None) -> None:
        """Remove `job`, and queue it again after `retry_delay` seconds if that is given."""
        with self.connection:
            self.connection.execute("DELETE FROM jobs WHERE id = ?", (job.id,))
            if retry_delay is not None:
                self.connection.execute(
                    "INSERT OR IGNORE INTO jobs (kind, key, payload, priority, not_before) VALUES (?, ?, ?, ?, ?)",
                    (job.kind, job.key, json.dumps(job.payload), job.priority, time.time() + retry_delay),
                )

    def get_next_due_time(self, max_priority: int = PRIORITY_MAINTENANCE) -> float | None:
        """Return the earliest `not_before` of the jobs with a priority up to `max_priority`, or None without any."""
        query = "SELECT min(not_before) FROM jobs WHERE priority <= ?"
        due_time: float | None = self.connection.execute(query, (max_priority,)).fetchall()[0][0]
        return due_time

    def list_jobs(self) -> list[Job]:
        query = "SELECT id, kind, key, payload, priority, start_count, token FROM jobs ORDER BY priority, id"
        return [Job(*row) for row in self.connection.execute(query)]

    def replace_payload_text(self, old_text: str, new_text: str) -> None:
        self.connection.execute("UPDATE jobs SET payload = replace(payload, ?, ?)", (old_text, new_text))
