"""Caches computed results by a fingerprint of their inputs, so that a check with nothing new does no work."""

import functools
import hashlib
import os
import zlib
from collections.abc import Callable
from pathlib import Path

import msgspec

from threadkeeper.storage.database import open_cache_database

MIGRATIONS = (
    """
    CREATE TABLE results (
        name TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, value BLOB NOT NULL, checksum INTEGER NOT NULL
    );
    """,
)


def compute_fingerprint(*inputs: object) -> str:
    """Return a hash of `inputs`, which are values that msgspec can encode."""
    return hashlib.blake2b(msgspec.msgpack.encode(inputs, order="deterministic"), digest_size=16).hexdigest()


class ResultCache:
    """Holds the latest result for each name. Results hold redacted text only."""

    def __init__(self) -> None:
        self.connection = open_cache_database("results.db", MIGRATIONS)

    def get_or_compute[T](self, name: str, inputs: object, value_type: type[T], compute: Callable[[], T]) -> T:
        """Return the result stored under `name` for equal `inputs`, else store and return `compute()`."""
        fingerprint = compute_fingerprint(_get_code_version(), inputs)
        query = "SELECT value, checksum FROM results WHERE name = ? AND fingerprint = ?"
        row = self.connection.execute(query, (name, fingerprint)).fetchone()
        if row and zlib.crc32(row[0]) == row[1]:
            return msgspec.msgpack.decode(row[0], type=value_type)
        value = compute()
        self._store_result(name, fingerprint, value)
        return value

    def update_result[T](self, name: str, inputs: object, value_type: type[T], update: Callable[[T | None], T]) -> T:
        """Store and return `update(previous)`, where `previous` is the result for equal `inputs`, if there is one."""
        previous: T | None = self.get_or_compute(name, inputs, value_type | None, lambda: None)  # type: ignore[arg-type, return-value]
        value = update(previous)
        if value != previous:
            self._store_result(name, compute_fingerprint(_get_code_version(), inputs), value)
        return value

    def clear_results(self) -> None:
        self.connection.execute("DELETE FROM results")

    def _store_result(self, name: str, fingerprint: str, value: object) -> None:
        encoded = msgspec.msgpack.encode(value)
        row = (name, fingerprint, encoded, zlib.crc32(encoded))
        self.connection.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", row)


@functools.cache
def _get_code_version() -> float:
    """Return the newest modification time of the package's modules, which any upgrade or edit changes."""
    package_directory = Path(__file__).parents[1]
    return max(
        os.stat(os.path.join(parent, name)).st_mtime
        for parent, _, names in os.walk(package_directory)
        for name in names
        if name.endswith(".py")
    )
