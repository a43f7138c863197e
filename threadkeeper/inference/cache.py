"""The model's results in SQLite, by content hash. The cache stores no text."""

import contextlib
import hashlib
import itertools
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from threadkeeper.storage.database import (
    CHECKSUMMED_CACHE,
    Connection,
    is_environment_error,
    open_cache_database,
    reset_database,
)

MAX_ROW_COUNT = 250_000
_QUERY_KEY_COUNT = 500
_BUSY_TIMEOUT_SECONDS = 5.0
_MIGRATIONS = (
    """
    CREATE TABLE results (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE model (version TEXT NOT NULL);
    """,
)


class InferenceCache:
    """Never fails: a corrupt file is emptied, and a locked or read-only one behaves as a cache miss."""

    def __init__(self, path: Path, model_version: str) -> None:
        self._path = str(path.absolute())
        self._model_version = model_version
        self._connection: Connection | None = None

    def compute_key(self, task: str, texts: tuple[str, ...]) -> bytes:
        """Return the key of the result of `task` for `texts`."""
        content = "".join(f"{len(part)}:{part}" for part in (self._model_version, task, *texts))
        return hashlib.blake2b(content.encode("utf-8", "surrogatepass"), digest_size=16).digest()

    def read_results(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        """Return the stored results among `keys`."""
        results: dict[bytes, bytes] = {}
        with self._suppress_errors():
            for chunk in itertools.batched(keys, _QUERY_KEY_COUNT, strict=False):
                query = f"SELECT key, value, checksum FROM results WHERE key IN ({','.join('?' * len(chunk))})"
                rows = self._get_connection().execute(query, chunk)
                results |= {key: value for key, value, checksum in rows if zlib.crc32(value) == checksum}
        return results

    def write_results(self, results: Mapping[bytes, bytes]) -> None:
        """Store `results`. Discard those of other model versions, and the oldest beyond `MAX_ROW_COUNT`."""
        with self._suppress_errors(), self._get_connection() as connection:
            if connection.execute("SELECT version FROM model").fetchone() != (self._model_version,):
                connection.execute("DELETE FROM results")
                connection.execute("REPLACE INTO model (rowid, version) VALUES (1, ?)", (self._model_version,))
            rows = [(key, value, zlib.crc32(value)) for key, value in results.items()]
            connection.executemany("REPLACE INTO results VALUES (?, ?, ?)", rows)
            connection.execute(
                "DELETE FROM results WHERE rowid <= (SELECT max(rowid) FROM results) - ?", (MAX_ROW_COUNT,)
            )

    def close(self) -> None:
        """Close the database. The next read or write reopens it."""
        if self._connection:
            self._connection.close()
            self._connection = None

    def _get_connection(self) -> Connection:
        if not self._connection:
            self._connection = open_cache_database(self._path, _MIGRATIONS, _BUSY_TIMEOUT_SECONDS, CHECKSUMMED_CACHE)
        return self._connection

    @contextlib.contextmanager
    def _suppress_errors(self) -> Iterator[None]:
        with contextlib.suppress(OSError, sqlite3.DatabaseError):
            try:
                yield
            except (sqlite3.DatabaseError, TypeError, UnicodeDecodeError) as error:
                if not is_environment_error(error):
                    self.close()
                    reset_database(self._path, error, _BUSY_TIMEOUT_SECONDS)
