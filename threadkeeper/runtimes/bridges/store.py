"""Lists and replaces the bookmarks of chat bridges, in any kind of store."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from threadkeeper.core.config import BookmarkStore
from threadkeeper.core.errors import ConflictError, UnreadableFileError
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL

type Key = tuple[str, ...]


class StoreBackend(Protocol):
    """One kind of store. A store that cannot be read or written raises UnreadableFileError."""

    def read_bookmarks(self, store: BookmarkStore, path: str) -> dict[Key, str]: ...

    def swap_bookmark(self, store: BookmarkStore, path: str, key: Key, expected_id: str, new_id: str) -> bool:
        """Set the entry `key` to `new_id` if it holds `expected_id`, and return whether it did."""


class BridgeBookmark(Struct, frozen=True):
    """The address of one entry of a store."""

    store: BookmarkStore
    path: str
    """The store's file, or the program of `list_command`."""
    key: Key
    principal: str

    def read_thread_id(self) -> str | None:
        return _load_backend(self.store).read_bookmarks(self.store, self.path).get(self.key)

    def swap_thread_id(self, expected_id: str, new_id: str) -> None:
        """Compare and swap. Raise ConflictError, with nothing changed, unless the entry holds `expected_id`."""
        from threadkeeper.runtimes.bridges.command_store import suspend_bridge

        with suspend_bridge(self.store):
            is_swapped = _load_backend(self.store).swap_bookmark(self.store, self.path, self.key, expected_id, new_id)
        if not is_swapped:
            raise ConflictError(
                f"The bookmark {self.principal} in {self.path} no longer names thread {expected_id}, so it was left "
                "unchanged. `threadkeeper status --all` shows the current threads."
            )


def list_bridge_bookmarks(
    stores: Iterable[BookmarkStore], skipped_inputs: list[str] | None = None
) -> dict[str, list[BridgeBookmark]]:
    """Return the entries of `stores` by thread ID.

    An unreadable store adds a message to `skipped_inputs`, or raises UnreadableFileError if that is None.
    """
    bookmarks: dict[str, list[BridgeBookmark]] = {}
    for store in stores:
        for path, key_prefix in _expand_paths(store):
            try:
                entries = _load_backend(store).read_bookmarks(store, path)
            except UnreadableFileError as error:
                if skipped_inputs is None:
                    raise
                skipped_inputs.append(str(error))
                continue
            for key, thread_id in entries.items():
                bookmark = BridgeBookmark(store, path, key, _format_principal(key_prefix + key, path))
                if bookmark not in bookmarks.setdefault(thread_id, []):
                    bookmarks[thread_id].append(bookmark)
    return bookmarks


def get_bridge_principals(stores: Iterable[BookmarkStore], skipped_inputs: list[str] | None = None) -> dict[str, str]:
    """Return the principal of each bookmarked thread. An unreadable store only adds a message to `skipped_inputs`."""
    bookmarks = list_bridge_bookmarks(stores, [] if skipped_inputs is None else skipped_inputs)
    return {thread_id: entries[0].principal for thread_id, entries in bookmarks.items()}


def has_store_file(store: BookmarkStore) -> bool:
    return any(os.path.isfile(path) for path, _ in _expand_paths(store))


def _expand_paths(store: BookmarkStore) -> list[tuple[str, Key]]:
    """Return each location of `store`, with the path components that matched a wildcard."""
    if store.list_command:
        return [(store.list_command[0], ())]
    pattern = os.path.normpath(os.path.expanduser(store.sqlite or store.json or ""))
    if "*" not in pattern:
        return [(pattern, ())]
    wildcard_indices = [index for index, part in enumerate(Path(pattern).parts) if "*" in part]
    paths = sorted(glob.glob("*".join(map(glob.escape, pattern.split("*")))))
    return [(path, tuple(Path(path).parts[index] for index in wildcard_indices)) for path in paths]


def _format_principal(key: Key, path: str) -> str:
    principal = ":".join(key) or Path(path).stem
    # A chat user who is called `local` must not become the owner.
    return f"bridge:{principal}" if principal in (LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL) else principal


def _load_backend(store: BookmarkStore) -> StoreBackend:
    if store.sqlite:
        from threadkeeper.runtimes.bridges import sqlite_store

        return sqlite_store
    if store.json:
        from threadkeeper.runtimes.bridges import json_store

        return json_store
    from threadkeeper.runtimes.bridges import command_store

    return command_store
