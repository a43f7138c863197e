"""The search index of the current notes: a cache of their Markdown files. Hooks import this module.

A `scope` is a project, or the empty string for the profile.
"""

import math
import sqlite3

from threadkeeper.core.defaults import NOTE_INDEX_NAME
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.storage.database import BUSY_TIMEOUT_SECONDS, open_cache_database

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

MIGRATIONS = (
    """
    CREATE TABLE files (scope TEXT PRIMARY KEY, path TEXT NOT NULL, signature TEXT NOT NULL) WITHOUT ROWID;
    -- `origins` is empty, or in the profile's copy of a note a JSON array of the projects that hold the note.
    -- `mention_times` is a JSON object: for each thread, when the user last said it there.
    -- `directories` is a JSON array. `digest` identifies the Markdown that the row was parsed from. A note has one more
    -- row, with no digest, for each note that it replaced: with that note's `claim` and `terms`.
    CREATE TABLE notes (
        number INTEGER PRIMARY KEY, scope TEXT NOT NULL, origins TEXT NOT NULL, id TEXT NOT NULL, text TEXT NOT NULL,
        claim TEXT NOT NULL, principal TEXT NOT NULL, thread_ids TEXT NOT NULL, commitment_ids TEXT NOT NULL,
        is_active INTEGER NOT NULL, said_at REAL NOT NULL, importance REAL NOT NULL, weight REAL NOT NULL,
        mention_times TEXT NOT NULL, directories TEXT NOT NULL, terms TEXT NOT NULL, digest TEXT NOT NULL,
        body BLOB NOT NULL
    );
    CREATE INDEX notes_by_id ON notes (id);
    CREATE INDEX notes_by_scope ON notes (scope);
    -- `numbers` is an array of unsigned 32-bit integers.
    CREATE TABLE postings (
        scope TEXT NOT NULL, term TEXT NOT NULL, weight REAL NOT NULL, numbers BLOB NOT NULL, PRIMARY KEY (scope, term)
    ) WITHOUT ROWID;
    CREATE TABLE embeddings (claim TEXT NOT NULL UNIQUE, model_version TEXT NOT NULL, vector BLOB NOT NULL);
    CREATE TABLE token_embeddings (claim TEXT NOT NULL UNIQUE, vectors BLOB NOT NULL);
    -- How else a note reaches the agent: a loaded file states it, or a finding quotes it.
    CREATE TABLE coverage (
        workspace TEXT NOT NULL, note_id TEXT NOT NULL, is_stated INTEGER NOT NULL, finding_id TEXT NOT NULL,
        PRIMARY KEY (workspace, note_id)
    ) WITHOUT ROWID;
    CREATE TABLE rankings (thread_id TEXT NOT NULL, note_id TEXT NOT NULL, ranked_at REAL NOT NULL);
    """,
)
PRIOR_NOTE_COUNT = 100
"""Added to the number of notes, so that a term's weight is meaningful in a short file."""
RANKING_LIFETIME_SECONDS = 3600
_NUMBER_BYTES = 4


def compute_term_weight(matching_count: int, note_count: int) -> float:
    return math.log((note_count + PRIOR_NOTE_COUNT) / matching_count)


def compute_recency(said_at: float, now: float) -> float:
    """Return a factor that falls from 1 to 0.8, with a half-life of 180 days. An old rule is still a rule."""
    return 0.8 + 0.2 * math.pow(0.5, max(now - said_at, 0) / (180 * SECONDS_PER_DAY))


class TermMatches:
    """For each note's number, the sum of the weights and the number of the query's terms that it contains."""

    def __init__(self) -> None:
        self.weights: dict[int, float] = {}
        self.counts: dict[int, int] = {}
        self.query_weight = 0.0

    def compute_cosine(self, row: sqlite3.Row) -> float:
        weight = self.weights.get(row["number"], 0.0)
        return weight and min(weight / math.sqrt(self.query_weight * row["weight"]), 1.0)


class NoteIndex:
    def __init__(self, timeout: float = BUSY_TIMEOUT_SECONDS) -> None:
        self.connection = open_cache_database(NOTE_INDEX_NAME, MIGRATIONS, timeout)
        self.connection.row_factory = sqlite3.Row

    def get_signatures(self) -> dict[str, str]:
        """Return the signature that each file had when it was indexed, by path."""
        return dict(self.connection.execute("SELECT path, signature FROM files"))

    def match_terms(self, scopes: Sequence[str], terms: Sequence[str], max_note_count: int = 2**30) -> TermMatches:
        """A term that more than `max_note_count` notes of a scope contain matches none of them."""
        matches = TermMatches()
        weights, counts = matches.weights, matches.counts
        term_weights = dict.fromkeys(terms, compute_term_weight(1, 0))
        query = (
            "SELECT term, weight, iif(length(numbers) <= ?, numbers, x'') FROM postings"
            f" WHERE scope IN ({_format_parameters(scopes)}) AND term IN ({_format_parameters(terms)})"
        )
        for term, weight, numbers in self.connection.execute(query, (max_note_count * _NUMBER_BYTES, *scopes, *terms)):
            term_weights[term] = weight
            for number in memoryview(numbers).cast("I"):
                weights[number] = weights.get(number, 0.0) + weight
                counts[number] = counts.get(number, 0) + 1
        matches.query_weight = sum(term_weights.values())
        return matches

    def list_notes(self, scopes: Sequence[str]) -> list[sqlite3.Row]:
        query = f"SELECT * FROM notes WHERE scope IN ({_format_parameters(scopes)}) ORDER BY number"
        return self.connection.execute(query, scopes).fetchall()

    def select_notes(self, column: str, values: Sequence[object], workspace: str = "") -> list[sqlite3.Row]:
        """Return the notes whose `column` is among `values`, with their coverage in `workspace`."""
        query = (
            "SELECT notes.*, is_stated, finding_id FROM notes LEFT JOIN coverage ON workspace = ? AND note_id = id"
            f" WHERE {column} IN ({_format_parameters(values)})"
        )
        return self.connection.execute(query, (workspace, *values)).fetchall()

    def replace_scope(
        self, scope: str, path: str, signature: str, notes: Sequence[tuple[Mapping[str, object], Sequence[str]]]
    ) -> None:
        """Store the columns and the terms of each of `notes`."""
        from array import array

        connection = self.connection
        with connection:
            self._delete_scope(scope)
            connection.execute("INSERT INTO files VALUES (?, ?, ?)", (scope, path, signature))
            first_number = connection.execute("SELECT coalesce(max(number), 0) + 1 FROM notes").fetchone()[0]
            postings: dict[str, list[int]] = {}
            for number, (_, terms) in enumerate(notes, first_number):
                for term in terms:
                    postings.setdefault(term, []).append(number)
            weights = {term: compute_term_weight(len(numbers), len(notes)) for term, numbers in postings.items()}
            connection.executemany(
                "INSERT INTO postings VALUES (?, ?, ?, ?)",
                ((scope, term, weights[term], array("I", postings[term]).tobytes()) for term in sorted(postings)),
            )
            connection.executemany(
                "INSERT INTO notes VALUES (:number, :scope, :origins, :id, :text, :claim, :principal, :thread_ids,"
                " :commitment_ids, :is_active, :said_at, :importance, :weight, :mention_times, :directories, :terms,"
                " :digest, :body)",
                (
                    {**columns, "number": number, "scope": scope, "weight": sum(map(weights.__getitem__, terms))}
                    for number, (columns, terms) in enumerate(notes, first_number)
                ),
            )

    def retain_scopes(self, scopes: Sequence[str]) -> None:
        """Delete every other scope, and the embeddings that no note needs."""
        for (scope,) in self.connection.execute("SELECT scope FROM files").fetchall():
            if scope not in scopes:
                self._delete_scope(scope)
        for table in ("embeddings", "token_embeddings"):
            self.connection.execute(f"DELETE FROM {table} WHERE claim NOT IN (SELECT claim FROM notes)")

    def get_embeddings(self, model_version: str) -> dict[str, bytes]:
        query = "SELECT claim, vector FROM embeddings WHERE model_version = ?"
        return dict(self.connection.execute(query, (model_version,)))

    def get_token_embeddings(self, claims: Sequence[str]) -> dict[str, bytes]:
        query = f"SELECT claim, vectors FROM token_embeddings WHERE claim IN ({_format_parameters(claims)})"
        return dict(self.connection.execute(query, claims))

    def store_embeddings(self, model_version: str, rows: Iterable[tuple[str, bytes, bytes]]) -> None:
        """Store the vector and the token vectors of each claim."""
        with self.connection as connection:
            for claim, vector, token_vectors in rows:
                connection.execute("REPLACE INTO embeddings VALUES (?, ?, ?)", (claim, model_version, vector))
                connection.execute("REPLACE INTO token_embeddings VALUES (?, ?)", (claim, token_vectors))

    def replace_coverage(self, workspace: str, rows: Iterable[tuple[str, bool, str]]) -> None:
        with self.connection:
            self.connection.execute("DELETE FROM coverage WHERE workspace = ?", (workspace,))
            query = "INSERT OR REPLACE INTO coverage VALUES (?, ?, ?, ?)"
            self.connection.executemany(query, ((workspace, *row) for row in rows))

    def get_ranking(self, thread_id: str, now: float) -> list[str]:
        """Return the IDs of the notes that the worker found relevant to the thread's last message, best first."""
        query = "SELECT note_id FROM rankings WHERE thread_id = ? AND ranked_at > ? ORDER BY rowid"
        return [row[0] for row in self.connection.execute(query, (thread_id, now - RANKING_LIFETIME_SECONDS))]

    def replace_ranking(self, thread_id: str, note_ids: Iterable[str], now: float) -> None:
        with self.connection:
            query = "DELETE FROM rankings WHERE thread_id = ? OR ranked_at < ?"
            self.connection.execute(query, (thread_id, now - RANKING_LIFETIME_SECONDS))
            rows = ((thread_id, note_id, now) for note_id in note_ids)
            self.connection.executemany("INSERT INTO rankings VALUES (?, ?, ?)", rows)

    def _delete_scope(self, scope: str) -> None:
        for table in ("files", "notes", "postings"):
            self.connection.execute(f"DELETE FROM {table} WHERE scope = ?", (scope,))


def _format_parameters(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
