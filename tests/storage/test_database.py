import os
from pathlib import Path

import pytest

from threadkeeper.core.errors import StorageError
from threadkeeper.storage.database import open_cache_database, open_data_database

MIGRATIONS = ("CREATE TABLE items (name TEXT);", "ALTER TABLE items ADD COLUMN size INTEGER DEFAULT 1;")


def create_database(open_database, migrations):
    connection = open_database("test.db", migrations)
    connection.execute("INSERT INTO items (name) VALUES ('first')")
    connection.close()
    return Path(connection.path)


def test_migration_keeps_the_rows():
    create_database(open_data_database, MIGRATIONS[:1])
    assert open_data_database("test.db", MIGRATIONS).execute("SELECT * FROM items").fetchall() == [("first", 1)]


def test_data_of_a_newer_version_is_refused_untouched():
    path = create_database(open_data_database, MIGRATIONS)
    content = path.read_bytes()
    with pytest.raises(StorageError, match="Upgrade"):
        open_data_database("test.db", MIGRATIONS[:1])
    assert path.read_bytes() == content


def test_damaged_data_is_reported_and_kept():
    path = create_database(open_data_database, MIGRATIONS)
    path.write_bytes(b"damaged" * 1000)
    with pytest.raises(StorageError, match="damaged"):
        open_data_database("test.db", MIGRATIONS)
    assert path.read_bytes() == b"damaged" * 1000


def test_damaged_cache_is_rebuilt():
    create_database(open_cache_database, MIGRATIONS).write_bytes(b"damaged" * 1000)
    assert open_cache_database("test.db", MIGRATIONS).execute("SELECT * FROM items").fetchall() == []


def test_failure_rolls_back_nested_transactions():
    connection = open_data_database("test.db", MIGRATIONS)
    with pytest.raises(ZeroDivisionError), connection:
        with connection:
            connection.execute("INSERT INTO items (name) VALUES ('first')")
        raise ZeroDivisionError
    assert connection.execute("SELECT * FROM items").fetchall() == []


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_database_is_private():
    path = create_database(open_data_database, MIGRATIONS)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
