"""The one response of every entry point to damaged storage. Hooks import this module.

Damage surfaces as any kind of exception, far from the query that read it. So no query handles it: after an unexpected
exception, the entry point examines the databases that the process has opened, and runs its work once more.
"""

import os
import sqlite3
import time

from threadkeeper.core.directories import get_cache_directory, get_data_directory, get_state_directory
from threadkeeper.core.errors import DamagedDataError, ThreadkeeperError
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.storage import database
from threadkeeper.storage.failure_log import format_failure, log_failure, read_failures

TYPE_CHECKING = False  # Importing `typing`, which type parameters do too, would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")

RECURRENCE_SECONDS = SECONDS_PER_DAY
"""A failure that was logged this recently has survived a reset of the caches, and causes no second one."""


def run_with_recovery(operation: Callable[[], T]) -> T:  # noqa: UP047
    """Return `operation()`, which must be safe to repeat after a failure. It is repeated once after a repair."""
    try:
        return operation()
    except Exception as error:
        if not repair_storage(error):
            raise
    return operation()


def contain_failure(source: str, error: Exception) -> None:
    """Repair the cause of `error` or log it, for a caller whose result stands regardless. It raises nothing."""
    try:
        if not repair_storage(error):
            log_failure(source, error)
    except Exception as repair_error:
        log_failure(source, repair_error)


def repair_storage(error: Exception) -> bool:
    """Reset the state and cache databases that may have caused `error`, and return whether there was one.

    Raise DamagedDataError if an opened database of the user's data is damaged.
    """
    if isinstance(error, ThreadkeeperError) or database.is_environment_error(error):
        return False
    is_recurring = any(
        message == format_failure(error) for _, _, message in read_failures(time.time() - RECURRENCE_SECONDS)
    )
    # Examining a large index takes seconds, which a recurring bug must not cost on every run.
    skipped_categories = (database.CACHE, database.CHECKSUMMED_CACHE) if is_recurring else ()
    causes = find_damaged_databases(() if isinstance(error, sqlite3.Error) else skipped_categories)
    data_paths = [path for path in causes if database.opened_databases[path][0] == database.DATA]
    if data_paths:
        raise DamagedDataError(data_paths[0], causes[data_paths[0]]) from error
    if not (causes or is_recurring):
        # Only its reader can tell whether an encoded value is intact.
        causes = {path: str(error) for path, category, _ in _list_opened_databases() if category == database.CACHE}
    for path, cause in causes.items():
        database.reset_database(path, cause)
    return bool(causes)


def find_damaged_databases(skipped_categories: tuple[str, ...] = ()) -> dict[str, str]:
    """Return by path the first damage in each database that this process has opened."""
    from threadkeeper.storage.integrity import find_damage

    return {
        path: cause
        for path, category, migrations in _list_opened_databases()
        if category not in skipped_categories and (cause := find_damage(path, migrations))
    }


def _list_opened_databases() -> list[tuple[str, str, tuple[str, ...]]]:
    directories = get_data_directory(), get_state_directory(), get_cache_directory()
    return [
        (path, category, migrations)
        for path, (category, migrations) in list(database.opened_databases.items())
        if os.path.dirname(path) in directories and os.path.exists(path)
    ]
