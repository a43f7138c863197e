"""Bookmarks in the rows of a SQLite table. No row is added or deleted, and the journal mode never changes."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from threadkeeper.core.config import BookmarkStore
from threadkeeper.core.errors import UnreadableFileError

BUSY_TIMEOUT_SECONDS = 5.0


def read_bookmarks(store: BookmarkStore, path: str) -> dict[tuple[str, ...], str]:
    with _open_database(path, "ro") as connection:
        try:
            return _select_bookmarks(connection, store)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
                raise
    # A writer was killed in its commit, and only a connection that can write rolls that back.
    with _open_database(path, "rw") as connection:
        return _select_bookmarks(connection, store)


def swap_bookmark(store: BookmarkStore, path: str, key: tuple[str, ...], expected_id: str, new_id: str) -> bool:
    with _open_database(path, "rw") as connection:
        connection.execute("BEGIN IMMEDIATE")
        if _select_bookmarks(connection, store).get(key) != expected_id:
            return False
        if table := _find_referencing_table(connection, store):
            raise UnreadableFileError(
                path, f"table `{table}` references `{store.thread_column}`; rotate with the bridge's own command"
            )
        values = {**store.where, **dict(zip(store.key_columns, key, strict=True)), store.thread_column: expected_id}
        assignment = f"{_quote_name(store.thread_column)} = ?"
        row_count = connection.execute(
            f"UPDATE {_quote_name(store.table)} SET {assignment} WHERE {_build_condition(values)}",
            [new_id, *map(str, values.values())],
        ).rowcount
        if row_count != 1:
            raise UnreadableFileError(
                path, f"{row_count} rows have the key {':'.join(key)}; extend `key_columns` or `where` in your config"
            )
        connection.execute("COMMIT")
    return True


@contextlib.contextmanager
def _open_database(path: str, mode: str) -> Iterator[sqlite3.Connection]:
    """Closing the connection rolls back an open transaction."""
    uri = f"{Path(path).as_uri()}?mode={mode}"
    try:
        with contextlib.closing(
            sqlite3.connect(uri, timeout=BUSY_TIMEOUT_SECONDS, uri=True, autocommit=True)
        ) as connection:
            yield connection
    except sqlite3.Error as error:
        is_full = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
        advice = "free some disk space" if is_full else "check its permissions, and `bookmarks` in your config"
        raise UnreadableFileError(path, f"{error}; {advice}") from error


def _select_bookmarks(connection: sqlite3.Connection, store: BookmarkStore) -> dict[tuple[str, ...], str]:
    columns = ", ".join(map(_cast_column, (*store.key_columns, store.thread_column)))
    query = f"SELECT {columns} FROM {_quote_name(store.table)} WHERE {_build_condition(store.where)}"
    if store.order_column:
        query += f" ORDER BY {_quote_name(store.order_column)}"
    newest = {row[:-1]: row[-1] for row in connection.execute(query, list(map(str, store.where.values())))}
    return {key: thread_id for key, thread_id in newest.items() if thread_id}


def _find_referencing_table(connection: sqlite3.Connection, store: BookmarkStore) -> str | None:
    """Return a table whose rows an update of the thread column would orphan."""
    row = connection.execute(
        "SELECT child.name FROM sqlite_schema child, pragma_foreign_key_list(child.name) link,"
        " pragma_table_info(:table) parent WHERE child.type = 'table' AND link.[table] = :table COLLATE NOCASE"
        " AND parent.name = :column COLLATE NOCASE"
        " AND (link.[to] = parent.name COLLATE NOCASE OR link.[to] IS NULL AND parent.pk)",
        {"table": store.table, "column": store.thread_column},
    ).fetchone()
    return row[0] if row else None


def _build_condition(columns: Iterable[str]) -> str:
    return " AND ".join(f"{_cast_column(column)} = ?" for column in columns) or "TRUE"


def _cast_column(name: str) -> str:
    return f"ifnull(CAST({_quote_name(name)} AS TEXT), '')"


def _quote_name(name: str) -> str:
    """SQLite would read an unknown name in double quotes as a string, so use backticks."""
    return "`" + name.replace("`", "``") + "`"
