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
    get_state_directory,
)
from threadkeeper.core.errors import DamagedDataError, StorageError

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Callable

BUSY_TIMEOUT_SECONDS = 30.0
MIN_PAGE_BYTES = 512
DATA, STATE, CACHE, CHECKSUMMED_CACHE = "data", "state", "cache", "checksummed cache"
_ENVIRONMENT_ERROR_CODES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
)

opened_databases: dict[str, tuple[str, tuple[str, ...]]] = {}
"""By path, the category and the migrations of each database that this process has opened. `recovery` examines them."""
connect_copy: Callable[[str, float], Connection] | None = None
"""While `read_only` sets it, it opens a temporary copy in place of each database, and no stored file is written."""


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
    opened_databases[path] = DATA, migrations
    # SQLite takes a file that was truncated to 0 bytes for a new database. The marker tells the two apart.
    marker_path = os.path.join(get_data_directory(), ".initialized", name.removesuffix(".db"))
    is_initialized = os.path.exists(marker_path)
    if is_initialized and not os.path.exists(path):
        if not connect_copy:
            _delete_files(marker_path)
        is_initialized = False
    if is_initialized and not os.path.getsize(path) and os.path.exists(marker_path):
        raise DamagedDataError(path, "the file is empty")
    try:
        connection = _open_database(path, migrations, timeout, "FULL")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if is_environment_error(error):
            raise
        raise DamagedDataError(path, error) from error
    if not (is_initialized or connect_copy):
        _create_private_file(marker_path)
    return connection


def open_state_database(name: str, migrations: tuple[str, ...], timeout: float = BUSY_TIMEOUT_SECONDS) -> Connection:
    """Open a database of pending work. If it is damaged or from a newer version, log that and start an empty one."""
    return _open_resettable_database(os.path.join(get_state_directory(), name), STATE, migrations, timeout)


def open_cache_database(
    name: str, migrations: tuple[str, ...], timeout: float = BUSY_TIMEOUT_SECONDS, category: str = CACHE
) -> Connection:
    """Open a database that can be rebuilt. If it is damaged or from a newer version, start an empty one."""
    return _open_resettable_database(os.path.join(get_cache_directory(), name), category, migrations, timeout)


def get_error_code(error: BaseException) -> int:
    """Return SQLite's primary result code, or 0 for any other exception."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_environment_error(error: BaseException) -> bool:
    """Return whether `error` is about a lock, a permission or the disk, and so is no sign of damaged content."""
    return isinstance(error, OSError | MemoryError) or get_error_code(error) in _ENVIRONMENT_ERROR_CODES


def reset_database(path: str, cause: object, timeout: float = BUSY_TIMEOUT_SECONDS) -> None:
    """Empty the opened state or cache database `path`. That happens in place, so other connections to it stay valid."""
    category, migrations = opened_databases[path]
    connection = sqlite3.connect(path, timeout=timeout, autocommit=True)
    try:
        try:
            connection.execute("SELECT count(*) FROM sqlite_schema").fetchall()  # This keeps the write-ahead log mode.
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if get_error_code(error) == sqlite3.SQLITE_NOTADB:
                raise
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_RESET_DATABASE, True)
        connection.execute("VACUUM")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if is_environment_error(error):
            raise
        connection.close()
        delete_database(path)
    finally:
        connection.close()
    _open_database(path, migrations, timeout, "NORMAL").close()
    if category == STATE:
        from threadkeeper.storage.failure_log import log_failure

        advice = "Run `threadkeeper rotate` again, or repeat your reply, if one was pending."
        log_failure("storage", StorageError(f"{path} was unreadable ({cause}) and has been emptied. {advice}"))


def delete_database(path: str) -> None:
    _delete_files(f"{path}-wal", f"{path}-shm", path)


def _delete_files(*paths: str) -> None:
    for path in filter(os.path.exists, paths):
        try:  # noqa: SIM105 (importing `contextlib` would slow every hook)
            os.unlink(path)
        except FileNotFoundError:
            pass  # Another process has deleted it.


def _create_private_file(path: str) -> None:
    """A failure is no OSError, which readers take for an unreadable transcript and skip."""
    # Closing a descriptor of an existing database would release this process's locks on it.
    if not os.path.exists(path):
        try:
            create_private_directory(os.path.dirname(path))
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, PRIVATE_FILE_MODE))
        except OSError as error:
            failure = sqlite3.OperationalError(f"cannot create {os.path.basename(path)} ({error.strerror})")
            failure.sqlite_errorcode = sqlite3.SQLITE_CANTOPEN
            raise failure from error


def _open_resettable_database(path: str, category: str, migrations: tuple[str, ...], timeout: float) -> Connection:
    opened_databases[path] = category, migrations
    try:
        return _open_database(path, migrations, timeout, "NORMAL")
    except (sqlite3.DatabaseError, UnicodeDecodeError, StorageError) as error:
        if is_environment_error(error):
            raise
        reset_database(path, "a newer format" if isinstance(error, StorageError) else error, timeout)
    return _open_database(path, migrations, timeout, "NORMAL")


def _open_database(path: str, migrations: tuple[str, ...], timeout: float, synchronous: str) -> Connection:
    if not connect_copy:
        _create_private_file(path)
    size_bytes = os.path.getsize(path) if os.path.exists(path) else 0
    # SQLite pads a partial last page with zeros, which can hide rows. With a journal, the page is being written.
    if size_bytes % MIN_PAGE_BYTES and not any(os.path.exists(path + name) for name in ("-wal", "-journal")):
        raise sqlite3.DatabaseError("the file is truncated")
    if connect_copy:
        connection = connect_copy(path, timeout)
    else:
        connection = sqlite3.connect(path, timeout=timeout, autocommit=True, factory=Connection)
    connection.path = path
    try:
        if _read_version(connection, migrations) < len(migrations):
            _enable_write_ahead_log(connection, timeout)
            with connection:
                for script in migrations[_read_version(connection, migrations) :]:
                    connection.executescript(script)
                connection.execute(f"PRAGMA user_version = {len(migrations)}")
        connection.executescript(
            f"PRAGMA synchronous = {synchronous}; PRAGMA secure_delete = ON; PRAGMA cell_size_check = ON"
        )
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
