"""The queries that the tables of the notification database share. Hooks import this module."""

import sqlite3

from threadkeeper.storage.database import Connection

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping


class Table:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def _select_rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        return self.connection.execute(query, parameters).fetchall()

    def _select_row(self, query: str, *parameters: object) -> sqlite3.Row | None:
        return next(iter(self._select_rows(query, *parameters)), None)

    def _replace_row(self, table: str, values: Mapping[str, object]) -> None:
        self.connection.execute(f"INSERT OR REPLACE INTO {table} {format_columns(values)}", values)


def format_columns(values: Mapping[str, object]) -> str:
    return f"({', '.join(values)}) VALUES (:{', :'.join(values)})"
