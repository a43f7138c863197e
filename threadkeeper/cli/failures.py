"""The message of a command that fails: what happened, and what to do next."""

import errno
import os
import sqlite3
import sys

import click

from threadkeeper.core.directories import get_cache_directory, get_data_directory, get_state_directory
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import escape_control_characters
from threadkeeper.core.paths import has_invalid_name
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.storage.database import get_error_code, is_environment_error
from threadkeeper.storage.failure_log import format_failure, get_failure_log_path, log_failure

_FULL_DISK = "Free some disk space and run the command again."
_NO_ACCESS = "Check the permissions, or run the command outside the sandbox."
_ADVICE_BY_ERRNO = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FULL_DISK),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), _NO_ACCESS),
}
_ADVICE_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: _FULL_DISK,
    sqlite3.SQLITE_BUSY: "Another process holds the lock; run the command again later.",
}


def print_failure(error: Exception) -> None:
    click.echo(f"Error: {escape_control_characters(redact_secrets(_explain_failure(error)))}", err=True)


def _explain_failure(error: Exception) -> str:
    """Return the message for `error`. An unexpected one is logged with its traceback."""
    if isinstance(error, ThreadkeeperError):
        return str(error)
    if isinstance(error, UnicodeEncodeError) and has_invalid_name(arguments := " ".join([os.getcwd(), *sys.argv[1:]])):
        return f"the current directory or an argument is not valid UTF-8 ({arguments}); rename or retype it"
    if isinstance(error, OSError):
        return f"{error}. {_ADVICE_BY_ERRNO[error.errno]}" if error.errno in _ADVICE_BY_ERRNO else str(error)
    if isinstance(error, sqlite3.Error) and is_environment_error(error):
        directories = f"{get_data_directory()}, {get_state_directory()} or {get_cache_directory()}"
        default_advice = "Check their disk space and permissions, or run the command outside the sandbox."
        return f"{error}, in {directories}. {_ADVICE_BY_SQLITE_CODE.get(get_error_code(error), default_advice)}"
    log_failure("command", error)
    advice = f"This is a bug in threadkeeper; report it with the traceback in {get_failure_log_path()}."
    return f"unexpected {format_failure(error)}\n{advice}"
