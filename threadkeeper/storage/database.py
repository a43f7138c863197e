"""Opens threadkeeper's SQLite databases and applies their numbered migrations. Hooks import this module.

`migrations[n]` is the SQL script that takes a database from version n to n + 1. A released script never changes.
"""

import os
import sqlite3
import time

from threadkeeper.core.directories import (
    PRIVATE_FILE_MODE,
    create_private_directory,
    get_cache_directory,
    get_data_directory,
)
from threadkeeper.core.errors import StorageError

BUSY_TIMEOUT_SECONDS = 30.0


class Connection(sqlite3.Connection):
    """A connection in autocommit mode. `with connection:` is one write transaction, and may be nested."""

    path = ""
    _depth = 0

    def __enter__(self) -> Connection:
        if not self._depth:
            self.execute("BEGIN IMMEDIATE")
        self._depth += 1
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:  # type: ignore[override]
        self._depth -= 1
        if not self._depth and self.in_transaction:
            self.execute("ROLLBACK" if error_type else "COMMIT")

    def truncate_log(self) -> None:
        """Empty the write-ahead log, which still holds deleted text."""
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def open_data_database(name: str, migrations: tuple[str, ...], timeout: float = BUSY_TIMEOUT_SECONDS) -> Connection:
    """Open a database of the user's data. If it is damaged or from a newer version, raise StorageError."""
    path = os.path.join(get_data_directory(), name)
    try:
        return _open_database(path, migrations, timeout, "FULL")
    except sqlite3.DatabaseError as error:
        if is_corruption_error(error):
            raise StorageError(f"{path} is damaged ({error}). Restore it from a backup, or move it aside.") from error
        raise


def open_cache_database(name: str, migrations: tuple[str, ...], timeout: float = BUSY_TIMEOUT_SECONDS) -> Connection:
    """Open a database that can be rebuilt. If it is damaged or from a newer version, start an empty one."""
    path = os.path.join(get_cache_directory(), name)
    try:
        return _open_database(path, migrations, timeout, "NORMAL")
    except (sqlite3.DatabaseError, StorageError) as error:
        if isinstance(error, sqlite3.DatabaseError) and not is_corruption_error(error):
            raise
    delete_database(path)
    return _open_database(path, migrations, timeout, "NORMAL")


def is_corruption_error(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def find_damage(path: str) -> str | None:
    """Return a description of the first damage in the existing database `path`, or None if it is intact."""
    connection = sqlite3.connect(path)
    try:
        result: str = connection.execute("PRAGMA quick_check(1)").fetchall()[0][0]
    except sqlite3.DatabaseError as error:
        if not is_corruption_error(error):
            raise
        result = str(error)
    finally:
        connection.close()
    return None if result == "ok" else result


def delete_damaged_caches(error: BaseException, names: tuple[str, ...] | None = None) -> None:
    """If `error` reports corruption, which opening a database does not always reveal, delete the damaged caches."""
    if isinstance(error, sqlite3.Error) and is_corruption_error(error):
        for name in os.listdir(get_cache_directory()):
            path = os.path.join(get_cache_directory(), name)
            if name.endswith(".db") and (names is None or name in names) and find_damage(path):
                delete_database(path)


def delete_database(path: str) -> None:
    for file_path in (f"{path}-wal", f"{path}-shm", path):
        if os.path.exists(file_path):
            os.unlink(file_path)


def _open_database(path: str, migrations: tuple[str, ...], timeout: float, synchronous: str) -> Connection:
    if not os.path.exists(path):
        create_private_directory(os.path.dirname(path))
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, PRIVATE_FILE_MODE))
    connection = sqlite3.connect(path, timeout=timeout, autocommit=True, factory=Connection)
    connection.path = path
    try:
        if _read_version(connection, migrations) < len(migrations):
            _enable_write_ahead_log(connection, timeout)
            with connection:
                for script in migrations[_read_version(connection, migrations) :]:
                    connection.executescript(script)
                connection.execute(f"PRAGMA user_version = {len(migrations)}")
        connection.executescript(f"PRAGMA synchronous = {synchronous}; PRAGMA secure_delete = ON")
    except BaseException:
        connection.close()
        raise
    return connection


def _read_version(connection: Connection, migrations: tuple[str, ...]) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(migrations):
        raise StorageError(
            f"{connection.path} has format version {version}, and this release reads up to {len(migrations)}. "
            "Upgrade threadkeeper."
        )
    return version


def _enable_write_ahead_log(connection: Connection, timeout: float) -> None:
    """SQLite does not apply the busy timeout to this pragma, so concurrent first opens must retry."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
        else:
            return
