"""Examines everything that threadkeeper stores, for `doctor`. It resets damaged caches, and changes no data."""

import functools
import os
import sqlite3
from collections.abc import Callable, Iterator

from threadkeeper.core.directories import get_cache_directory, get_data_directory, get_state_directory
from threadkeeper.core.errors import DamagedDataError, StorageError, UnreadableFileError
from threadkeeper.memory.files import PROFILE, NoteFile
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.protocol import Diagnosis
from threadkeeper.storage import archives
from threadkeeper.storage.api_usage import SpendingLedger
from threadkeeper.storage.database import DATA, opened_databases, reset_database
from threadkeeper.storage.recovery import find_damaged_databases

DAMAGED_DATA_SUBJECT = "stored data"
MAX_VERIFIED_ARCHIVE_BYTES = 500_000_000
"""The newest archives are decompressed up to this size. Of the others, only the sizes of the files are compared."""


def diagnose_storage(context: Context) -> Iterator[Diagnosis]:
    directories = {"data": get_data_directory(), "state": get_state_directory(), "cache": get_cache_directory()}
    for subject, directory in directories.items():
        if os.path.exists(directory) and not os.access(directory, os.W_OK):
            yield Diagnosis(
                subject, f"{directory} is not writable", "Make it writable, or run this outside the sandbox."
            )
        else:
            yield Diagnosis(subject, directory)
    try:
        database_messages = list(_examine_databases(context))
    except (OSError, sqlite3.OperationalError) as error:
        yield Diagnosis("storage", str(error), "Check the disk space and the permissions of these directories.")
        return
    for message in (*(database_messages or _examine_notes(context)), *_examine_archives()):
        yield Diagnosis(DAMAGED_DATA_SUBJECT, message, "It is left as it is, and the commands that need it fail.")
    for entry in () if database_messages else context.journal.list_interrupted_entries():
        result = f"change {entry.id} ({entry.summary.en}) is unfinished"
        yield Diagnosis("journal", result, f"Unless it is still running, run `threadkeeper undo {entry.id}`.")


def _examine_databases(context: Context) -> Iterator[str]:
    data_names = ("journal", "commitments", "dismissals", "thread_records", "memory_state")
    other_names = ("notifications", "index", "result_cache", "finding_origins")
    openers = [functools.partial(getattr, context, name) for name in (*data_names, *other_names)]
    messages = list(_collect_errors(*openers, SpendingLedger))
    for path, cause in find_damaged_databases().items():
        if opened_databases[path][0] != DATA:
            reset_database(path, cause)
        elif not any(path in message for message in messages):
            messages.append(str(DamagedDataError(path, cause)))
    yield from messages or _collect_errors(context.journal.list_entries, context.commitments.list_commitments)


def _examine_notes(context: Context) -> Iterator[str]:
    projects = (*context.memory_state.get_audit_times(), PROFILE)
    return _collect_errors(*(functools.partial(NoteFile, project) for project in projects))


def _examine_archives() -> Iterator[str]:
    messages: list[str] = []
    total_bytes = 0
    for archive in archives.list_archives(messages):
        total_bytes += archive.size_bytes
        verify = archives.verify_content if total_bytes <= MAX_VERIFIED_ARCHIVE_BYTES else archives.verify_sizes
        yield from _collect_errors(functools.partial(verify, archive))
    yield from messages


def _collect_errors(*operations: Callable[[], object]) -> Iterator[str]:
    for operation in operations:
        try:
            operation()
        except (StorageError, UnreadableFileError) as error:
            yield str(error)
