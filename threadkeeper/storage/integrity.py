"""Examines a database for damage in its pages, its schema and its values."""

import contextlib
import sqlite3

from threadkeeper.storage.database import is_environment_error

# The storage classes that each declared column type admits. `JSON TEXT` and `JSON BLOB` must also parse.
_STORAGE_CLASSES = {
    "TEXT": "'text'",
    "BLOB": "'blob'",
    "INTEGER": "'integer', 'real'",
    "REAL": "'integer', 'real'",
}
_COLUMNS_QUERY = (
    "SELECT item.name, field.name, field.type FROM sqlite_schema item, pragma_table_info(item.name) field"
    " WHERE item.type = 'table' AND item.name NOT LIKE 'sqlite%'"
)


def find_damage(path: str, migrations: tuple[str, ...]) -> str | None:
    """Return a description of the first damage in the existing database `path`, or None if it is intact."""
    with contextlib.closing(sqlite3.connect(path, autocommit=True)) as connection:
        try:
            connection.execute("BEGIN")
            result: str = connection.execute("PRAGMA integrity_check(1)").fetchall()[0][0]
            if result != "ok":
                return result.splitlines()[-1]
            version = connection.execute("PRAGMA user_version").fetchall()[0][0]
            return _find_damaged_column(connection, _list_expected_columns(migrations[:version]))
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if is_environment_error(error):
                raise
            return describe_error(error)


def describe_error(error: Exception) -> str:
    """Return the message of `error` without the stored text that a decoding error quotes."""
    return str(error).partition(" with text ")[0]


def _list_expected_columns(migrations: tuple[str, ...]) -> list[tuple[str, str, str]]:
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        for script in migrations:
            connection.executescript(script)
        return connection.execute(_COLUMNS_QUERY).fetchall()


def _find_damaged_column(connection: sqlite3.Connection, columns: list[tuple[str, str, str]]) -> str | None:
    for table, column, declared_type in columns:
        base_type = declared_type.removeprefix("JSON ")
        condition = f"typeof([{column}]) NOT IN ('null', {_STORAGE_CLASSES[base_type]})"
        if base_type != declared_type:
            condition += f" OR NOT json_valid(CAST([{column}] AS TEXT))"
        if connection.execute(f"SELECT 1 FROM [{table}] WHERE {condition} LIMIT 1").fetchall():
            return f"invalid value in {table}.{column}"
        if base_type == "TEXT":
            for _ in connection.execute(f"SELECT [{column}] FROM [{table}]"):
                pass  # Fetching a value raises an error unless it is UTF-8.
    return None
