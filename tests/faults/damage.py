"""Ways to damage a SQLite database, and a home directory in which every store has content."""

import contextlib
import gc
import json
import random
import sqlite3
from pathlib import Path

from tests.support.commands import collect_findings, run_command
from tests.support.hooks import HookClient
from tests.support.memory import add_thread, install_inference, run_memory
from tests.support.rotation import create_thread
from threadkeeper.storage.api_usage import SpendingLedger
from threadkeeper.storage.notifications.store import NotificationStore

INSTALLED_AT = 1000.0
PAGE_BYTES = 4096
RULES = "- Until 2020-01-31, do not deploy.\n- Until 2020-02-28, do not merge.\n- Until 2020-03-31, do not tag.\n"


def populate_storage(workspace, monkeypatch):
    """Leave one open finding of each main kind, a fix, a dismissal, an archive, notes and a queued job."""
    install_inference(monkeypatch)
    NotificationStore().record_installation_time(INSTALLED_AT)
    (workspace / "CLAUDE.md").write_text(RULES, encoding="utf-8")
    add_thread(workspace, "Staging runs in Frankfurt.", days_ago=2)
    run_memory("consolidate")
    run_command("rotate", "--yes")
    thread = create_thread(workspace)
    expired = collect_findings(kind="expired-rule")
    run_command("dismiss", expired[0]["id"])
    run_command("fix", expired[1]["id"], "--yes")
    SpendingLedger().reserve_cost(0.01, 1)
    HookClient(workspace, thread.id, thread.path).run_turn("Where does staging run?")
    collect_findings()
    gc.collect()  # Closing the connections moves the write-ahead logs into the databases.
    return thread


def overwrite_header(path):
    overwrite_bytes(path, 0, b"\xa5" * 100)


def overwrite_schema(path):
    overwrite_bytes(path, 100, b"\xa5" * (PAGE_BYTES - 100))


def rename_column(path):
    """The schema still parses, and queries fail with `no such column`."""
    with open_raw_database(path) as connection:
        for table, column, _ in reversed({row[0]: row for row in list_columns(connection)}.values()):
            connection.execute(f"ALTER TABLE [{table}] RENAME COLUMN [{column}] TO damaged_name")


def overwrite_later_pages(path):
    overwrite_bytes(path, PAGE_BYTES, random.Random(0).randbytes(path.stat().st_size - PAGE_BYTES))


def truncate_to_one_page(path):
    path.write_bytes(path.read_bytes()[: PAGE_BYTES + 10])


def truncate_to_nothing(path):
    path.write_bytes(b"")


def overwrite_encoded_values(path):
    """Every JSON or MessagePack value becomes undecodable. Return whether there was one."""
    with open_raw_database(path) as connection:
        for table, column, declared_type in list_columns(connection):
            if declared_type.endswith(("BLOB", "JSON TEXT")):
                value = b"\xc1damage" if declared_type.endswith("BLOB") else "{garbage"
                connection.execute(f"UPDATE OR IGNORE [{table}] SET [{column}] = ? WHERE length([{column}])", (value,))
        return connection.total_changes > 0


def insert_invalid_text(path):
    """The values of each table's last text column are no longer UTF-8."""
    with open_raw_database(path) as connection:
        columns = {table: column for table, column, kind in list_columns(connection) if kind.endswith("TEXT")}
        for table, column in columns.items():
            connection.execute(f"UPDATE [{table}] SET [{column}] = CAST([{column}] || x'ff' AS TEXT)")
        return connection.total_changes > 0


DAMAGES = (
    overwrite_header,
    overwrite_schema,
    rename_column,
    overwrite_later_pages,
    truncate_to_one_page,
    truncate_to_nothing,
    overwrite_encoded_values,
    insert_invalid_text,
)
"""Each takes a path. It returns False if the database has nothing that it can damage."""


def raise_format_version(path):
    if path.suffix == ".json":
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 99}), encoding="utf-8")
    else:
        with open_raw_database(path) as connection:
            connection.execute("PRAGMA user_version = 99")


def overwrite_bytes(path, offset, content):
    with Path(path).open("r+b") as stream:
        stream.seek(offset)
        stream.write(content)


def open_raw_database(path):
    return contextlib.closing(sqlite3.connect(path, autocommit=True))


def list_columns(connection):
    return connection.execute(
        "SELECT item.name, field.name, field.type FROM sqlite_schema item, pragma_table_info(item.name) field"
        " WHERE item.type = 'table' AND item.name NOT LIKE 'sqlite%'"
    ).fetchall()
