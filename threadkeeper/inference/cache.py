"""The model's results in SQLite, by content hash. The cache stores no text."""

import contextlib
import hashlib
import itertools
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

_QUERY_KEY_COUNT = 500
_CORRUPTION_ERRORS = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


class ResultCache:
    """Never fails: a corrupt file is deleted, and a locked or read-only one behaves as a cache miss."""

    def __init__(self, path: Path, model_version: str) -> None:
        self._path = path
        self._model_version = model_version

    def compute_key(self, task: str, texts: tuple[str, ...]) -> bytes:
        """Return the key of the result of `task` for `texts`."""
        content = "".join(f"{len(part)}:{part}" for part in (self._model_version, task, *texts))
        return hashlib.blake2b(content.encode("utf-8", "surrogatepass"), digest_size=16).digest()

    def read_results(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        """Return the stored results among `keys`."""
        results: dict[bytes, bytes] = {}
        with self._suppress_errors(), contextlib.closing(self._open_database()) as connection:
            for chunk in itertools.batched(keys, _QUERY_KEY_COUNT, strict=False):
                query = f"SELECT key, value, checksum FROM results WHERE key IN ({','.join('?' * len(chunk))})"
                rows = connection.execute(query, chunk)
                results |= {key: value for key, value, checksum in rows if zlib.crc32(value) == checksum}
        return results

    def write_results(self, results: Mapping[bytes, bytes]) -> None:
        """Store `results`, and discard those of other model versions."""
        version_number = zlib.crc32(self._model_version.encode()) >> 1
        with self._suppress_errors(), contextlib.closing(self._open_database()) as connection, connection:
            if connection.execute("PRAGMA user_version").fetchone() != (version_number,):
                connection.execute("DELETE FROM results")
                connection.execute(f"PRAGMA user_version = {version_number}")
            rows = [(key, value, zlib.crc32(value)) for key, value in results.items()]
            connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)

    def _open_database(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
        connection = sqlite3.connect(self._path)
        with contextlib.ExitStack() as stack:
            stack.callback(connection.close)
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER)")
            stack.pop_all()
        return connection

    @contextlib.contextmanager
    def _suppress_errors(self) -> Iterator[None]:
        with contextlib.suppress(OSError):
            try:
                yield
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF in _CORRUPTION_ERRORS:
                    self._path.unlink(missing_ok=True)
