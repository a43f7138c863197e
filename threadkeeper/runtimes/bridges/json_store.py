"""Bookmarks in a JSON file. A write replaces one string and preserves every other byte."""

import json
import re
from collections.abc import Iterator
from typing import Any

from threadkeeper.core.atomic_files import open_atomic_writer
from threadkeeper.core.config import BookmarkStore
from threadkeeper.core.errors import ConflictError, UnreadableFileError
from threadkeeper.core.text_files import read_file_bytes

MAX_STORE_BYTES = 64 * 1024 * 1024


def read_bookmarks(store: BookmarkStore, path: str) -> dict[tuple[str, ...], str]:
    return _parse_bookmarks(store, path, read_file_bytes(path, MAX_STORE_BYTES) or b"{}")


def swap_bookmark(store: BookmarkStore, path: str, key: tuple[str, ...], expected_id: str, new_id: str) -> bool:
    content = read_file_bytes(path, MAX_STORE_BYTES) or b"{}"
    bookmarks = _parse_bookmarks(store, path, content)
    if bookmarks.get(key) != expected_id:
        return False
    # The ID can also occur elsewhere, such as in a history. Parsing shows which occurrence is the entry.
    for match in re.finditer(re.escape(json.dumps(expected_id).encode()), content):
        updated = content[: match.start()] + json.dumps(new_id).encode() + content[match.end() :]
        if _parse_bookmarks(store, path, updated) == bookmarks | {key: new_id}:
            with open_atomic_writer(path) as stream:
                stream.write(updated)
                if read_file_bytes(path, MAX_STORE_BYTES) != content:
                    raise ConflictError(f"The bridge wrote {path} during the change. Run the command again.")
            return True
    raise UnreadableFileError(path, f"thread ID {expected_id} cannot be replaced for the key {':'.join(key)} alone")


def _parse_bookmarks(store: BookmarkStore, path: str, content: bytes) -> dict[tuple[str, ...], str]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UnreadableFileError(path, f"invalid JSON ({error}); check this store under `bookmarks`") from error
    entries = _match_path(document, list(map(str, store.entry_path))) if store.entry_path else [((), "")]
    return {
        entry_key + key: thread_id
        for entry_key, entry in entries
        for key, thread_id in _match_path(document, [str(name).replace("{entry}", entry) for name in store.thread_path])
    }


def _match_path(node: Any, names: list[str], key: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each non-empty string at the path `names`, with the object keys that matched `*`."""
    if not names:
        if node and isinstance(node, str):
            yield key, node
    elif isinstance(node, dict):
        if names[0] == "*":
            for name, child in node.items():
                yield from _match_path(child, names[1:], (*key, name))
        else:
            yield from _match_path(node.get(names[0]), names[1:], key)
