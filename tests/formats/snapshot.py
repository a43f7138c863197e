"""Stores a home directory as one JSON document, and restores it at another path.

A database is stored as SQL, a text file as its lines, and any other file in base64.
"""

import base64
import contextlib
import json
import os
import re
import sqlite3
from pathlib import Path

from threadkeeper.memory.files import get_notes_path

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
STORED_HOME = "/tmp/threadkeeper-formats"
"""The home directory in which a fixture is generated."""
WORKSPACE = "work/shop"
EXTRACTION_DIRECTORY = "extracted"
"""Its files must keep the bytes that their archive has."""
_SKIPPED_PATTERN = re.compile(r"^\.cache/|/\.git/|\.lock$|-wal$|-shm$")


def capture_files(home):
    """Return the stored form of each file below `home`, without the caches."""
    paths = {path.relative_to(home).as_posix(): path for path in sorted(home.rglob("*")) if path.is_file()}
    return {
        name: {"modified_at": path.stat().st_mtime, **_encode_file(name, path)}
        for name, path in paths.items()
        if not _SKIPPED_PATTERN.search(name)
    }


def load_fixture(path, home):
    """Return the fixture `path`, in which every path and every name that derives from one refers to `home`."""
    text = path.read_text(encoding="utf-8")
    replacements = {
        STORED_HOME: str(home),
        _encode_directory_name(STORED_HOME): _encode_directory_name(str(home)),
        get_notes_stem(STORED_HOME): get_notes_stem(home),
    }
    assert all(stored in text for stored in replacements), "a stored name no longer derives from its path as it did"
    return json.loads(re.sub("|".join(map(re.escape, replacements)), lambda match: replacements[match[0]], text))


def restore_files(files, home):
    for name, stored in files.items():
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if "sql" in stored:
            with contextlib.closing(sqlite3.connect(path, autocommit=True)) as connection:
                connection.executescript("\n".join(stored["sql"]))
        else:
            path.write_bytes(decode_content(stored))
        os.utime(path, (stored["modified_at"],) * 2)


def decode_content(stored):
    return "".join(stored["lines"]).encode() if "lines" in stored else base64.b64decode(stored["base64"])


def get_notes_stem(home):
    return Path(get_notes_path(f"{home}/{WORKSPACE}")).stem


def _encode_directory_name(path):
    """Return `path` as Claude Code writes it in the name of a project's directory."""
    return re.sub("[^A-Za-z0-9]", "-", path)


def _encode_file(name, path):
    if path.suffix == ".db":
        return {"sql": _dump_database(path)}
    if path.suffix == ".zst" or name.startswith(EXTRACTION_DIRECTORY):
        return {"base64": base64.b64encode(path.read_bytes()).decode()}
    return {"lines": path.read_bytes().decode().splitlines(keepends=True)}


def _dump_database(path):
    """A BLOB of JSON is written as text, so that the paths in it can be replaced."""

    def convert_blob(match):
        text = bytes.fromhex(match[1]).decode().replace("'", "''")
        return f"CAST('{text}' AS BLOB)"

    with contextlib.closing(sqlite3.connect(path)) as connection:
        [(version,)] = connection.execute("PRAGMA user_version")
        statements = [re.sub(r"X'(7B[0-9A-F]+)'", convert_blob, statement) for statement in connection.iterdump()]
    return ["PRAGMA journal_mode = WAL;", *statements, f"PRAGMA user_version = {version};"]
