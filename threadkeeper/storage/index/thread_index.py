"""Queries on the indexed messages of threads."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from threadkeeper.core.network_paths import is_remote_path
from threadkeeper.core.threads import (
    ContentProfile,
    Exchange,
    FileWrite,
    Message,
    SkippedCounts,
    Summary,
    TaskList,
    Thread,
    ThreadSource,
)
from threadkeeper.storage.database import open_cache_database
from threadkeeper.storage.index.schema import DATABASE_NAME, MIGRATIONS
from threadkeeper.storage.index.source_cache import SourceCache

UNTRUSTED_ID_PREFIX = "untrusted:"
"""Keeps a message of a cloned repository's transcript from passing for one of the user's."""
_SOURCE_ID = "(SELECT id FROM sources WHERE source_key = ?)"


class _ExchangeRow(NamedTuple):
    thread: Thread
    path: str
    id: int
    message_id: str
    timestamp: float
    revision: int
    is_abandoned: bool


class ThreadIndex:
    def __init__(self) -> None:
        self.connection = open_cache_database(DATABASE_NAME, MIGRATIONS)

    @property
    def sources(self) -> SourceCache:
        return SourceCache(self.connection)

    @property
    def epoch(self) -> str:
        """Changes when the index is rebuilt, which restarts the revisions."""
        return str(self.connection.execute("SELECT epoch FROM counters").fetchone()[0])

    def get_revision(self) -> int:
        """Return the revision of the exchange that was last added or extended."""
        return int(self.connection.execute("SELECT revision FROM counters").fetchone()[0])

    def read_exchanges(self, threads: Sequence[Thread], after_revision: int = 0) -> Iterator[tuple[int, Exchange]]:
        """Yield each live exchange whose revision exceeds `after_revision`, with that revision, newest first.

        An exchange that forks share belongs to the original among `threads`.
        """
        if after_revision >= self.get_revision():
            return
        originals: dict[str, _ExchangeRow] = {}
        for row in self._read_exchange_rows(sorted(threads, key=lambda thread: thread.origin_rank)):
            if not row.is_abandoned:
                originals.setdefault(row.message_id, row)
        rows = [row for row in originals.values() if row.revision > after_revision]
        for row in sorted(rows, key=lambda row: (row.timestamp, row.id), reverse=True):
            if exchange := self._load_exchange(row):
                yield row.revision, exchange

    def get_previous_exchange(self, thread: Thread, message_id: str) -> Exchange | None:
        """Return the live exchange of `thread` that precedes the user message `message_id`."""
        previous = None
        for row in self._read_exchange_rows([thread], "NOT is_abandoned"):
            if row.message_id == message_id:
                return previous and self._load_exchange(previous)
            previous = row
        return None

    def read_next_exchanges(self, thread: Thread, message_ids: Collection[str]) -> Iterator[tuple[str, Exchange]]:
        """Yield each of the user messages `message_ids` that is in `thread` with the live exchange that follows it."""
        for row, next_row in itertools.pairwise(self._read_exchange_rows([thread], "NOT is_abandoned")):
            if row.message_id in message_ids and (exchange := self._load_exchange(next_row)):
                yield row.message_id, exchange

    def get_abandoned_message_ids(self, threads: Sequence[Thread]) -> set[str]:
        """Return the IDs of the user messages that are on no live branch of `threads`."""
        abandoned = {row.message_id for row in self._read_exchange_rows(threads, "is_abandoned")}
        live_rows = self._read_exchange_rows(threads, "NOT is_abandoned") if abandoned else ()
        return abandoned - {row.message_id for row in live_rows}

    def count_messages(self, threads: Sequence[Thread]) -> int:
        query = f"SELECT count(*) FROM events WHERE source_id = {_SOURCE_ID} AND kind = 'Message'"
        keys = (source.key for thread in threads for source in thread.own_sources)
        return sum(self.connection.execute(query, (key,)).fetchone()[0] for key in keys)

    def get_last_request_time(self, thread: Thread) -> float:
        return max((row.timestamp for row in self._read_exchange_rows([thread])), default=0.0)

    def get_last_request(self, thread: Thread) -> Message | None:
        """Return the last user message on the live branch."""
        rows = list(self._read_exchange_rows([thread], "NOT is_abandoned"))
        exchange = self._load_exchange(rows[-1]) if rows else None
        return exchange.request if exchange else None

    def get_last_summary(self, thread: Thread) -> Summary | None:
        return next(self._read_events(thread, Summary), None)

    def get_task_list(self, thread: Thread) -> TaskList | None:
        return next(self._read_events(thread, TaskList), None)

    def get_written_paths(self, thread: Thread) -> list[str]:
        """Return the files that the thread wrote successfully, most recent first."""
        return list(dict.fromkeys(write.path for write in self._read_events(thread, FileWrite) if not write.is_failed))

    def get_profile(self, source: ThreadSource) -> tuple[ContentProfile, bool]:
        """Return the profile of what has been indexed, and whether that is the whole source."""
        query = "SELECT profile, signature FROM sources WHERE source_key = ? AND profile IS NOT NULL"
        if row := self.connection.execute(query, (source.key,)).fetchone():
            return msgspec.msgpack.decode(row[0], type=ContentProfile), row[1] == source.signature
        return ContentProfile(), False

    def get_cursor(self, source: ThreadSource) -> tuple[bytes, bool]:
        """Return the cursor from which indexing resumes, and whether the whole source is indexed."""
        query = "SELECT cursor, signature FROM sources WHERE source_key = ?"
        row = self.connection.execute(query, (source.key,)).fetchone()
        return (row[0], row[1] == source.signature) if row else (b"", False)

    def get_skipped_counts(self) -> dict[str, SkippedCounts]:
        """Return the counts of each indexed source, by its key."""
        rows = self.connection.execute("SELECT source_key, profile FROM sources WHERE profile IS NOT NULL")
        return {key: msgspec.msgpack.decode(profile, type=SkippedCounts) for key, profile in rows}

    def abandon_lines(self, source: ThreadSource, first_line: int) -> None:
        """Mark the events of `source` from `first_line` on as abandoned."""
        with self.connection:
            for table in ("exchanges", "events"):
                self.connection.execute(
                    f"UPDATE {table} SET is_abandoned = 1"
                    f" WHERE source_id = {_SOURCE_ID} AND line >= ? AND NOT is_abandoned",
                    (source.key, first_line),
                )

    def delete_messages(self, source_keys: Iterable[str]) -> None:
        """Delete the stored text of sources. Indexing them again reads it anew."""
        query = "SELECT id FROM sources WHERE source_key = ?"
        if source_ids := [row for key in source_keys for row in self.connection.execute(query, (key,))]:
            with self.connection:
                self.connection.executemany("DELETE FROM events WHERE source_id = ?", source_ids)
                self.connection.executemany("DELETE FROM exchanges WHERE source_id = ?", source_ids)
                self.connection.executemany("DELETE FROM sources WHERE id = ?", source_ids)

    def delete_sources(self, source_keys: Sequence[str]) -> None:
        """Delete everything that is stored about sources that no longer exist."""
        if source_keys:
            with self.connection:
                self.delete_messages(source_keys)
                for table in ("headers", "statistics"):
                    self.connection.executemany(f"DELETE FROM {table} WHERE source_key = ?", zip(source_keys))

    def _fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        return self.connection.execute(query, parameters).fetchall()

    def _read_exchange_rows(self, threads: Sequence[Thread], condition: str = "1") -> Iterator[_ExchangeRow]:
        query = (
            "SELECT id, ? || message_id, timestamp, revision, is_abandoned FROM exchanges"
            f" WHERE source_id = {_SOURCE_ID} AND {condition} ORDER BY line"
        )
        for thread in threads:
            prefix = "" if thread.is_trusted else UNTRUSTED_ID_PREFIX
            for source in thread.own_sources:
                for row in self._fetch_rows(query, prefix, source.key):
                    yield _ExchangeRow(thread, source.path, *row)

    def _load_exchange(self, row: _ExchangeRow) -> Exchange | None:
        """Return None if another process has deleted the exchange since `row` was read."""
        query = "SELECT kind, value FROM events WHERE exchange_id = ? AND NOT is_abandoned ORDER BY id"
        events = self._fetch_rows(query, row.id)
        messages = [msgspec.msgpack.decode(value, type=Message) for kind, value in events if kind == "Message"]
        if not messages or not row.message_id.endswith(messages[0].id):
            return None
        thread = row.thread
        writes = [msgspec.msgpack.decode(value, type=FileWrite) for kind, value in events if kind != "Message"]
        if not thread.is_trusted:  # Detectors resolve each path.
            writes = [write for write in writes if not is_remote_path(write.path, (thread.workspace,))]
        return Exchange(
            runtime=thread.runtime,
            thread_id=thread.id,
            path=row.path,
            workspace=thread.workspace,
            project=thread.project,
            principal=messages[0].principal or thread.principal,
            is_trusted=thread.is_trusted,
            request=replace(messages[0], id=row.message_id),
            replies=tuple(messages[1:]),
            writes=tuple(writes),
        )

    def _read_events[T](self, thread: Thread, event_type: type[T]) -> Iterator[T]:
        """Yield the live events of one type, newest first."""
        query = (
            f"SELECT value FROM events WHERE source_id = {_SOURCE_ID} AND kind = ? AND NOT is_abandoned"
            " ORDER BY line DESC"
        )
        for source in reversed(thread.own_sources):
            for (value,) in self._fetch_rows(query, source.key, event_type.__name__):
                yield msgspec.msgpack.decode(value, type=event_type)
