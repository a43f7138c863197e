"""What one hook call knows about its thread and its reader."""

import os
import sqlite3
import time

from threadkeeper.core.exclusions import is_excluded_path
from threadkeeper.core.hook_event import HookEvent
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL, Viewer, is_owner
from threadkeeper.core.workspace import find_project_root, find_workspace_root
from threadkeeper.storage.hook_settings import load_hook_settings
from threadkeeper.storage.notifications.deliveries import format_user_recipient
from threadkeeper.storage.notifications.store import NotificationStore
from threadkeeper.storage.thread_records import ThreadRecords

LOCK_TIMEOUT_SECONDS = 2.0
"""How long a hook waits for a database that another process writes. Undelivered notifications stay pending."""


class HookCall:
    records: ThreadRecords
    viewer: Viewer
    """With `records`, set by `identify_viewer`."""
    thread: sqlite3.Row
    """The thread's row in `store`, including the effects of this event."""
    language = "en"

    def __init__(self, runtime: str, event: HookEvent, store: NotificationStore) -> None:
        self.runtime = runtime
        self.event = event
        self.store = store
        self.now = time.time()
        self.launch_directory = os.path.realpath(event.launch_directory)
        self.workspace = find_workspace_root(self.launch_directory)
        self.project = find_project_root(self.workspace)
        self.settings = load_hook_settings(store, self.workspace)
        self.size_bytes = _get_thread_size(event)
        if event.is_size_partial and (row := store.threads.get_thread(event.thread_id)):
            self.size_bytes = max(self.size_bytes, row["size_bytes"])
        self.needs_check = False
        """The published findings are missing or out of date."""

    @property
    def is_new_thread(self) -> bool:
        return self.event.start_reason in ("startup", "clear")

    def is_excluded(self) -> bool:
        return any(is_excluded_path(path, self.settings.exclude) for path in {self.launch_directory, self.project})

    def identify_viewer(self, *, should_query_bridges: bool) -> None:
        """A message's sender takes precedence over the thread's recorded principal, and that over the environment."""
        self.records = ThreadRecords(LOCK_TIMEOUT_SECONDS)
        thread_id, observed = self.event.thread_id, self.event.principal or UNKNOWN_PRINCIPAL
        if self.event.should_record_principal:
            self.records.record_client_principal(thread_id, observed)
        principal = self.records.get_principal(thread_id)
        if observed not in (LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL):
            principal = observed
        elif principal == UNKNOWN_PRINCIPAL:
            if should_query_bridges and self.settings.bookmarks:
                principal = self._query_bridge_principal()
                self.records.record_principals({thread_id: principal})
            if principal == UNKNOWN_PRINCIPAL:
                principal = observed
        self.viewer = Viewer(principal, self.settings.owners, self.records.get_lineage(thread_id))

    def can_receive(self, principal: str | None, thread_ids: list[str]) -> bool:
        """Return whether this thread is told of a finding about what `principal` said in `thread_ids`.

        It is stricter than `check`: an owner's thread is not sent the words of other people's threads.
        """
        viewer = self.viewer
        if principal is None:
            return viewer.is_owner or viewer.principal == UNKNOWN_PRINCIPAL
        is_from_this_thread = bool(thread_ids) and all(thread_id in viewer.thread_ids for thread_id in thread_ids)
        if self.event.is_group:
            return is_from_this_thread
        if viewer.is_owner:
            return is_from_this_thread or is_owner(principal, self.settings.owners)
        return is_from_this_thread if principal == UNKNOWN_PRINCIPAL else principal == viewer.principal

    @property
    def user_recipient(self) -> str:
        """The key of the deliveries to the user. Each thread of the unknown principal has its own."""
        is_anonymous = self.viewer.principal == UNKNOWN_PRINCIPAL and not self.viewer.is_owner
        return format_user_recipient(self.event.thread_id if is_anonymous else self.viewer.principal, self.project)

    def select_language(self, thread_language: str | None) -> None:
        """The config decides, else the thread's latest prompt that showed a language, else the principal's."""
        if self.settings.language != "auto":
            self.language = self.settings.language
        else:
            self.language = thread_language or self.store.threads.get_last_language(self.viewer.principal) or "en"

    def update_thread(self, **columns: object) -> None:
        self.thread = self.store.threads.update_thread(self.event.thread_id, self.runtime, self.project, **columns)

    def _query_bridge_principal(self) -> str:
        """Read the bridges' stores, except those behind a command, which only the worker has the time to run."""
        import msgspec

        from threadkeeper.core.config import BookmarkStore
        from threadkeeper.runtimes.bridges.store import get_bridge_principals

        stores = msgspec.convert(self.settings.bookmarks, list[BookmarkStore])
        principals = get_bridge_principals(store for store in stores if not store.list_command)
        return principals.get(self.event.thread_id, UNKNOWN_PRINCIPAL)


def _get_thread_size(event: HookEvent) -> int:
    if event.size_bytes is not None or not event.transcript_path:
        return event.size_bytes or 0
    try:
        return os.stat(event.transcript_path).st_size
    except OSError, ValueError:
        return 0  # A transcript is created with its first message.
