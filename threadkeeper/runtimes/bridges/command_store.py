"""Bookmarks that the user's own commands list and replace. Commands run without a shell."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence

import msgspec

from threadkeeper.core.config import BookmarkStore
from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.redaction import redact_secrets

TIMEOUT_SECONDS = 30
MAX_ERROR_LENGTH = 300


def read_bookmarks(store: BookmarkStore, path: str) -> dict[tuple[str, ...], str]:
    try:
        entries = msgspec.json.decode(_run_command(store.list_command or ()), type=dict[str, str | None])
    except msgspec.DecodeError as error:
        cause = f"`list_command` must print a JSON object that maps keys to thread IDs ({error})"
        raise UnreadableFileError(path, cause) from error
    return {(key,): thread_id for key, thread_id in entries.items() if thread_id}


def swap_bookmark(store: BookmarkStore, path: str, key: tuple[str, ...], expected_id: str, new_id: str) -> bool:
    if read_bookmarks(store, path).get(key) != expected_id:
        return False
    _run_command([*(store.replace_command or ()), *key, expected_id, new_id])
    return True


@contextlib.contextmanager
def suspend_bridge(store: BookmarkStore) -> Iterator[None]:
    """Stop a bridge that caches its bookmarks for the duration of the block."""
    try:
        if store.stop_command:
            _run_command(store.stop_command)
        yield
    finally:
        start_bridge(store)


def start_bridge(store: BookmarkStore) -> None:
    if store.start_command:
        _run_command(store.start_command)


def _run_command(command: Sequence[str]) -> bytes:
    # Files instead of pipes: a daemon that `start_command` leaves running would keep a pipe open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            subprocess.run(
                [os.path.expanduser(command[0]), *command[1:]],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                timeout=TIMEOUT_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError) as error:
            stderr.seek(0)
            detail = f"{error} {stderr.read(MAX_ERROR_LENGTH).decode(errors='replace')}".strip()
            cause = f"{redact_secrets(detail)}; check this store under `bookmarks` in your config"
            raise UnreadableFileError(command[0], cause) from error
        stdout.seek(0)
        return stdout.read()
