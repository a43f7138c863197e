"""Reads a runtime's SQLite database. Hooks import this module.

Such a database holds credentials, so callers select a thread's rows and never copy the file. It is in WAL mode, where
a reader blocks no writer.
"""

import os
import sqlite3

from threadkeeper.core.errors import UnreadableFileError

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, Self

BUSY_TIMEOUT_SECONDS = 1.0


class RuntimeDatabase:
    """A read-only connection for one `with` block, which turns every SQLite error into UnreadableFileError."""

    def __init__(self, path: str) -> None:
        self.path = path
        # A reader must create a missing WAL index, which a sandbox forbids. Without a WAL, no writer has the file open.
        is_immutable = not os.access(os.path.dirname(path), os.W_OK) and not os.path.exists(f"{path}-wal")
        uri = build_read_only_uri(path, is_immutable=is_immutable)
        try:
            self.connection = sqlite3.connect(uri, timeout=BUSY_TIMEOUT_SECONDS, uri=True)
        except sqlite3.Error as error:
            raise self._convert_error(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.connection.close()
        if isinstance(error, sqlite3.Error):
            raise self._convert_error(error) from error

    def begin_snapshot(self) -> None:
        """Make all later queries see one state of the database."""
        self.connection.execute("BEGIN DEFERRED")

    def select_row(self, query: str, *parameters: object) -> Any:
        """Return the first row, or None."""
        return self.connection.execute(query, parameters).fetchone()

    def select_rows(self, query: str, *parameters: object) -> sqlite3.Cursor:
        return self.connection.execute(query, parameters)

    def get_schema_version(self) -> int:
        return int(self.select_row("PRAGMA user_version")[0])

    def get_column_names(self, table: str) -> set[str]:
        """Return an empty set if `table` does not exist."""
        return {row[0] for row in self.select_rows("SELECT name FROM pragma_table_info(?)", table)}

    def require_columns(self, columns_by_table: Mapping[str, Iterable[str]]) -> None:
        """Raise UnreadableFileError unless the columns exist. A newer schema that still has them is accepted."""
        for table, columns in columns_by_table.items():
            existing = self.get_column_names(table)
            if missing := [column for column in columns if column not in existing]:
                lack = f"{table} has no column {missing[0]}" if existing else f"there is no table {table}"
                raise UnreadableFileError(
                    self.path,
                    f"unknown database schema (version {self.get_schema_version()}: {lack}), so its threads were "
                    "skipped; update threadkeeper",
                )

    def _convert_error(self, error: sqlite3.Error) -> UnreadableFileError:
        return UnreadableFileError(self.path, f"the database cannot be read ({error}), so its threads were skipped")


def build_read_only_uri(path: str, *, is_immutable: bool) -> str:
    escaped = path.replace(os.sep, "/").replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return f"file://{'' if escaped.startswith('/') else '/'}{escaped}?mode=ro{'&immutable=1' * is_immutable}"
