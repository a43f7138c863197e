"""Commitments, and which exchanges have been classified. It is user data: it outlives threads and the index."""

import itertools
import operator
import time
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec

from threadkeeper.core.commitments import Commitment, CommitmentState, Occurrence, Retraction, hash_text
from threadkeeper.core.errors import DamagedDataError
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL
from threadkeeper.storage.api_usage import AnswerCache
from threadkeeper.storage.database import open_data_database

MIGRATIONS = (
    """
    CREATE TABLE first_run AS SELECT CAST(strftime('%s', 'now') AS REAL) AS started_at;
    CREATE TABLE commitments (
        id TEXT PRIMARY KEY, finding_id TEXT NOT NULL, family_id TEXT NOT NULL, project TEXT NOT NULL,
        principal TEXT NOT NULL, is_trusted INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'open',
        persisted_at REAL, overturned_rule TEXT NOT NULL DEFAULT ''
    ) WITHOUT ROWID;
    CREATE INDEX commitments_by_project ON commitments (project);
    CREATE INDEX commitments_by_family ON commitments (family_id);
    -- `body` is NULL once the commitment is forgotten. The row remains, so that it is not learned again.
    CREATE TABLE occurrences (
        project TEXT NOT NULL, request_id TEXT NOT NULL, commitment_id TEXT NOT NULL, thread_id TEXT NOT NULL,
        timestamp REAL NOT NULL, text_hash TEXT NOT NULL, is_abandoned INTEGER NOT NULL DEFAULT 0, body JSON BLOB,
        PRIMARY KEY (project, request_id)
    );
    CREATE INDEX occurrences_by_commitment ON occurrences (commitment_id);
    CREATE TABLE retractions (
        project TEXT NOT NULL, request_id TEXT NOT NULL, thread_id TEXT NOT NULL,
        is_abandoned INTEGER NOT NULL DEFAULT 0, body JSON BLOB NOT NULL, PRIMARY KEY (project, request_id)
    );
    CREATE TABLE classified_exchanges (
        project TEXT NOT NULL, request_id TEXT NOT NULL, content_hash TEXT NOT NULL, model_version TEXT NOT NULL,
        PRIMARY KEY (project, request_id)
    ) WITHOUT ROWID;
    CREATE TABLE watermarks (
        thread_key TEXT NOT NULL, has_model INTEGER NOT NULL, generation TEXT NOT NULL, revision INTEGER NOT NULL,
        PRIMARY KEY (thread_key, has_model)
    ) WITHOUT ROWID;
    """,
)


class Classification(NamedTuple):
    """The result for one exchange. `model_version` is empty without the model."""

    project: str
    request_id: str
    content_hash: str
    model_version: str
    commitment: Commitment | None = None
    """The commitment that the exchange belongs to, with this exchange's occurrence alone."""
    retraction: Retraction | None = None


class CommitmentStore:
    def __init__(self) -> None:
        self.connection = open_data_database("commitments.db", MIGRATIONS)

    def get_first_run_time(self) -> float:
        started_at: float = self.connection.execute("SELECT started_at FROM first_run").fetchone()[0]
        return started_at

    def list_projects(self) -> list[str]:
        query = "SELECT DISTINCT project FROM occurrences WHERE body IS NOT NULL AND NOT is_abandoned ORDER BY 1"
        return [project for (project,) in self.connection.execute(query)]

    def list_commitments(self, project: str | None = None) -> list[Commitment]:
        """Return the commitments of `project`, or of all projects, last said first. Forgotten ones are left out."""
        return self._select_commitments("c.project = ?", project) if project else self._select_commitments("1")

    def list_relatives(self, project: str) -> list[Commitment]:
        """Return the commitments of other projects that share a family with a commitment of `project`."""
        condition = "c.project != ?1 AND family_id IN (SELECT family_id FROM commitments WHERE project = ?1)"
        return self._select_commitments(condition, project)

    def list_retractions(self, project: str) -> list[Retraction]:
        query = "SELECT body FROM retractions WHERE project = ? AND NOT is_abandoned ORDER BY request_id"
        return [self._decode_body(body, Retraction) for (body,) in self.connection.execute(query, (project,))]

    def set_state(self, ids: Iterable[str], state: CommitmentState) -> None:
        """Set the state of the commitments `ids`. `forgotten` erases their text and quotes, and is final."""
        rows = [{"id": commitment_id, "state": state, "now": time.time()} for commitment_id in ids]
        if not rows:
            return
        with self.connection:
            self.connection.executemany(
                "UPDATE commitments SET state = :state, persisted_at = CASE :state WHEN 'persisted'"
                " THEN coalesce(persisted_at, :now) END WHERE id = :id AND state != 'forgotten'",
                rows,
            )
            if state == "forgotten":
                self.connection.executemany("UPDATE occurrences SET body = NULL WHERE commitment_id = :id", rows)
                self.connection.executemany(
                    "DELETE FROM retractions WHERE (project, request_id) IN"
                    " (SELECT project, request_id FROM occurrences WHERE commitment_id = :id)",
                    rows,
                )
        if state == "forgotten":
            self.connection.truncate_log()
            AnswerCache().clear_answers()

    def record_overturned_rule(self, commitment_id: str, rule_hash: str) -> None:
        self.connection.execute("UPDATE commitments SET overturned_rule = ? WHERE id = ?", (rule_hash, commitment_id))

    def replace_occurrence(self, project: str, occurrence: Occurrence) -> None:
        """Replace the stored occurrence of the same exchange, unless it was forgotten."""
        self.connection.execute(
            "UPDATE occurrences SET body = ? WHERE project = ? AND request_id = ? AND body IS NOT NULL",
            (msgspec.json.encode(occurrence), project, occurrence.request_id),
        )

    def is_classified(self, project: str, request_id: str, content_hash: str, model_version: str) -> bool:
        """Return whether this content was classified by `model_version`. Any version satisfies an empty one."""
        query = "SELECT content_hash, model_version FROM classified_exchanges WHERE project = ? AND request_id = ?"
        row = self.connection.execute(query, (project, request_id)).fetchone()
        return row is not None and row[0] == content_hash and model_version in ("", row[1])

    def record_classifications(self, classifications: Sequence[Classification]) -> None:
        """Store the results and mark their exchanges as classified, in one transaction."""
        with self.connection:
            for item in classifications:
                self.connection.execute("INSERT OR REPLACE INTO classified_exchanges VALUES (?, ?, ?, ?)", item[:4])
                if not self._is_forgotten(item):
                    self._write_occurrence(item)
                    self._write_retraction(item)

    def record_retraction(self, project: str, retraction: Retraction) -> None:
        """Store a retraction that was found after its exchange was classified."""
        item = Classification(project, retraction.request_id, "", "", retraction=retraction)
        if not self._is_forgotten(item):
            self._write_retraction(item)

    def get_watermarks(self, has_model: bool, generation: str) -> dict[str, int]:
        """Return for each thread key the index revision up to which all its exchanges are classified.

        `generation` identifies the index and the model version; a watermark of another generation is void.
        """
        query = "SELECT thread_key, revision FROM watermarks WHERE has_model = ? AND generation = ?"
        return dict(self.connection.execute(query, (has_model, generation)))

    def set_watermarks(self, has_model: bool, generation: str, revisions: dict[str, int]) -> None:
        if revisions:
            rows = [(thread_key, has_model, generation, revision) for thread_key, revision in revisions.items()]
            with self.connection:
                self.connection.executemany("INSERT OR REPLACE INTO watermarks VALUES (?, ?, ?, ?)", rows)

    def update_abandoned(self, thread_ids: Collection[str], abandoned_message_ids: Collection[str]) -> None:
        """Hide what the threads `thread_ids` said on abandoned branches, and show it again once a branch rejoins."""
        for table in ("occurrences", "retractions"):
            rows = self.connection.execute(f"SELECT rowid, request_id, thread_id, is_abandoned FROM {table}").fetchall()
            for row_id, request_id, thread_id, was_abandoned in rows:
                if thread_id in thread_ids and (request_id in abandoned_message_ids) != was_abandoned:
                    query = f"UPDATE {table} SET is_abandoned = ? WHERE rowid = ?"
                    self.connection.execute(query, (not was_abandoned, row_id))

    def update_unknown_principals(self, principals_by_thread: dict[str, str]) -> None:
        """Assign the commitments of an unknown principal to their thread's principal, once that is known."""
        query = "SELECT id, thread_id FROM commitments JOIN occurrences ON commitment_id = id WHERE principal = ?"
        for commitment_id, thread_id in self.connection.execute(query, (UNKNOWN_PRINCIPAL,)).fetchall():
            if (principal := principals_by_thread.get(thread_id, UNKNOWN_PRINCIPAL)) != UNKNOWN_PRINCIPAL:
                self.connection.execute("UPDATE commitments SET principal = ? WHERE id = ?", (principal, commitment_id))

    def _select_commitments(self, condition: str, *parameters: str) -> list[Commitment]:
        names = [name for name in Commitment.__struct_fields__ if name != "occurrences"]
        rows = self.connection.execute(
            f"SELECT c.{', c.'.join(names)}, body FROM commitments c JOIN occurrences ON commitment_id = id"
            f" WHERE body IS NOT NULL AND NOT is_abandoned AND {condition} ORDER BY id, timestamp, request_id",
            parameters,
        )
        commitments = []
        for values, group in itertools.groupby(rows, key=operator.itemgetter(slice(-1))):
            fields = dict(zip(names, values, strict=True))
            fields["is_trusted"] = bool(fields["is_trusted"])
            occurrences = tuple(self._decode_body(row[-1], Occurrence) for row in group)
            commitments.append(Commitment(occurrences=occurrences, **fields))
        return sorted(commitments, key=lambda commitment: -commitment.last_said_at)

    def _decode_body[T](self, body: bytes, body_type: type[T]) -> T:
        try:
            return msgspec.json.decode(body, type=body_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedDataError(self.connection.path, error) from error

    def _is_forgotten(self, item: Classification) -> bool:
        """Return whether this exchange was forgotten, or a later one with the same words."""
        occurrence = item.commitment.occurrences[0] if item.commitment else None
        row = self.connection.execute(
            "SELECT 1 FROM occurrences WHERE project = ? AND body IS NULL"
            " AND (request_id = ? OR commitment_id = ? OR text_hash = ? AND timestamp >= ?)",
            (
                item.project,
                item.request_id,
                item.commitment and item.commitment.id,
                occurrence and hash_text(occurrence.claim_text),
                occurrence and occurrence.timestamp,
            ),
        )
        return row.fetchone() is not None

    def _write_occurrence(self, item: Classification) -> None:
        key = (item.project, item.request_id)
        commitment = item.commitment
        if commitment is None:
            # Without the model, no result is no evidence against an earlier one.
            if item.model_version:
                self.connection.execute("DELETE FROM occurrences WHERE project = ? AND request_id = ?", key)
            return
        (occurrence,) = commitment.occurrences
        self.connection.execute(
            "INSERT OR IGNORE INTO commitments (id, finding_id, family_id, project, principal, is_trusted)"
            " VALUES (:id, :finding_id, :family_id, :project, :principal, :is_trusted)",
            msgspec.structs.asdict(commitment),
        )
        # Said again after it was closed: it is open until the detector finds that a file still states it.
        self.connection.execute(
            "UPDATE commitments SET state = 'open' WHERE id = ?1"
            " AND ?2 > (SELECT max(timestamp) FROM occurrences WHERE commitment_id = ?1)",
            (commitment.id, occurrence.timestamp),
        )
        values = (commitment.id, occurrence.thread_id, occurrence.timestamp, hash_text(occurrence.claim_text))
        self.connection.execute(
            "INSERT OR REPLACE INTO occurrences VALUES (?, ?, ?, ?, ?, ?, 0, ?)",
            (*key, *values, msgspec.json.encode(occurrence)),
        )

    def _write_retraction(self, item: Classification) -> None:
        if item.retraction:
            self.connection.execute(
                "INSERT OR REPLACE INTO retractions VALUES (?, ?, ?, 0, ?)",
                (item.project, item.request_id, item.retraction.thread_id, msgspec.json.encode(item.retraction)),
            )
