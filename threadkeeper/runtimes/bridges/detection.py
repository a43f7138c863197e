"""Finds the stores of the known bridges that read their bookmarks for every message, and so honor an outside edit."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from threadkeeper.core.config import BookmarkStore
from threadkeeper.core.directories import get_home_directory
from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.git import run_git
from threadkeeper.runtimes.bridges.store import list_bridge_bookmarks

_TAKOPI_ROOT_KEYS = {"telegram_chat_sessions_state.json": "chats", "telegram_topics_state.json": "threads"}


def list_default_directories() -> list[str]:
    """Return the current directory, the home directory and its visible subdirectories."""
    home = Path(get_home_directory())
    return [os.getcwd(), str(home), *sorted(str(path) for path in home.glob("[!.]*/"))]


def detect_bookmark_stores(directories: Iterable[str]) -> list[BookmarkStore]:
    """Return the readable stores of the bridges that are installed in `directories`."""
    stores = []
    for directory in map(Path, dict.fromkeys(map(os.path.realpath, directories))):
        for store in _list_candidates(directory):
            # A committed store came with a clone, and must not assign principals.
            is_committed = run_git(str(directory), "ls-files", "--", store.sqlite or store.json or "")
            if store not in stores and not is_committed and _is_readable(store):
                stores.append(store)
    return stores


def _list_candidates(directory: Path) -> Iterator[BookmarkStore]:
    # earlyaidopters/claudeclaw, and its forks under other names.
    for path in sorted(directory.glob("store/*.db")):
        yield BookmarkStore(
            sqlite=str(path), table="sessions", key_columns=("chat_id", "agent_id"), thread_column="session_id"
        )
    # takopi. The last wildcard is the engine, each of which has its own thread.
    for name, root_key in _TAKOPI_ROOT_KEYS.items():
        for path in (directory / ".takopi" / name, directory / name):
            if os.path.isfile(path):
                yield BookmarkStore(json=str(path), thread_path=(root_key, "*", "sessions", "*", "resume"))
    # moazbuilds/claudeclaw caches every file except those of its named agents.
    if os.path.isdir(directory / ".claude" / "claudeclaw"):
        for pattern in ("agents/*/session.json", ".claude/claudeclaw/agents/*/session.json"):
            if any(directory.glob(pattern)):
                yield BookmarkStore(json=str(directory / pattern), thread_path=("sessionId",))


def _is_readable(store: BookmarkStore) -> bool:
    try:
        list_bridge_bookmarks([store])
    except UnreadableFileError:
        return False
    return True
