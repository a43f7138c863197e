"""File system events for a changing set of paths, which need not exist yet."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

DEBOUNCE_SECONDS = 1.5
MAX_DEBOUNCE_SECONDS = 20
"""A turn that writes without pause is still checked this often."""

_EVENT_TYPES = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]
_RULE_SUFFIXES = (".md", ".mdc")


class Monitor(events.FileSystemEventHandler):
    """Files are watched through their directories, because an editor's atomic save replaces the file."""

    def __init__(self) -> None:
        self.error: OSError | None = None
        """Why some directory is not watched, typically an exhausted limit of the system."""
        self._observer = Observer()
        self._watches: dict[tuple[str, int, bool], ObservedWatch] = {}
        self._trees: tuple[str, ...] = ()
        self._relevant_paths: frozenset[str] = frozenset()
        self._has_changes = threading.Event()
        self._observer.start()

    def watch_paths(self, trees: Iterable[str], files: Iterable[str]) -> None:
        """Watch exactly the directories `trees`, at any depth, and `files`. Call it again after each change."""
        tree_paths = {Path(os.path.realpath(tree)) for tree in trees}
        file_paths = {Path(path) for file in files for path in (file, os.path.realpath(file))}
        self._trees = tuple(os.path.join(tree, "") for tree in tree_paths)
        self._relevant_paths = frozenset(
            str(item) for path in tree_paths | file_paths for item in (path, *path.parents)
        )
        required = {_find_watch_target(tree, is_recursive=True) for tree in tree_paths}
        required |= {
            _find_watch_target(directory, is_recursive=False) for directory in {path.parent for path in file_paths}
        }
        for key in self._watches.keys() - required:
            with contextlib.suppress(KeyError, OSError):  # The watch ended with its directory.
                self._observer.unschedule(self._watches.pop(key))
        self.error = None
        for key in required - self._watches.keys():
            directory, _, is_recursive = key
            try:
                watch = self._observer.schedule(self, directory, recursive=is_recursive, event_filter=_EVENT_TYPES)
            except OSError as error:
                self.error = error
            else:
                self._watches[key] = watch

    def wait_for_changes(self, timeout: float) -> bool:
        """Return True once changes have occurred and paused, or False after `timeout` seconds without any."""
        if not self._has_changes.wait(timeout):
            return False
        deadline = time.monotonic() + MAX_DEBOUNCE_SECONDS
        while self._has_changes.is_set() and time.monotonic() < deadline:
            self._has_changes.clear()
            time.sleep(DEBOUNCE_SECONDS)
        return True

    def stop_watching(self) -> None:
        self._observer.stop()
        self._observer.join()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = map(os.fsdecode, filter(None, (event.src_path, event.dest_path)))
        if any(self._is_relevant(path, event.event_type) for path in paths):
            self._has_changes.set()

    def _is_relevant(self, path: str, event_type: str) -> bool:
        # Merely reading a runtime's database touches these files, and must not cause another check.
        if path.endswith("-shm") or (path.endswith("-wal") and event_type != events.EVENT_TYPE_MODIFIED):
            return False
        return path in self._relevant_paths or path.startswith(self._trees) or path.endswith(_RULE_SUFFIXES)


def _find_watch_target(directory: Path, *, is_recursive: bool) -> tuple[str, int, bool]:
    """Return `directory` or its nearest existing parent, with its inode, so that a re-created one is watched anew."""
    for candidate in (directory, *directory.parents):
        with contextlib.suppress(OSError):
            if candidate.is_dir():
                return str(candidate), candidate.stat().st_ino, is_recursive and candidate == directory
    return directory.anchor, 0, False
