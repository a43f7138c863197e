"""Stores the events of one source. Secrets and injected text are removed here, for every runtime."""

from collections.abc import Collection, Iterable

import msgspec
from msgspec.structs import replace

from threadkeeper.core.authored_text import extract_authored_text
from threadkeeper.core.injected_text import strip_injected_text
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.threads import (
    BranchChange,
    Checkpoint,
    FileWrite,
    Message,
    Restart,
    Summary,
    TaskList,
    ThreadEvent,
    ThreadSource,
)
from threadkeeper.storage.database import Connection
from threadkeeper.storage.index.erasure import compute_event_key

MAX_GENERATED_TEXT_LENGTH = 24_000
"""A longer reply or summary loses its middle. A user's message is stored whole."""


class EventWriter:
    """Buffers events and commits them with the checkpoint that follows, so a killed process loses or repeats none."""

    def __init__(self, connection: Connection, source: ThreadSource, erased_keys: Collection[str] = ()) -> None:
        """`erased_keys` identify the events that the user has deleted, which are not stored."""
        self._connection = connection
        self._erased_keys = erased_keys
        self._source = source
        self._events: list[ThreadEvent] = []
        self._source_id = 0
        self._exchange_id: int | None = None
        self._revised_exchange_ids: dict[int, None] = {}
        row = connection.execute("SELECT cursor FROM sources WHERE source_key = ?", (source.key,)).fetchone()
        self.cursor: bytes = row[0] if row else b""

    def add_event(self, event: ThreadEvent) -> None:
        if sanitized := _sanitize_event(event):
            self._events.append(sanitized)

    def commit_checkpoint(self, checkpoint: Checkpoint, *, is_final: bool) -> bool:
        """Return False, and store nothing, if another process has advanced the source meanwhile."""
        connection, key = self._connection, self._source.key
        events, self._events = self._events, []
        with connection:
            connection.execute("INSERT OR IGNORE INTO sources (source_key) VALUES (?)", (key,))
            query = "SELECT id, cursor FROM sources WHERE source_key = ?"
            self._source_id, cursor = connection.execute(query, (key,)).fetchone()
            if cursor != self.cursor:
                return False
            self._store_events(events)
            signature = self._source.signature if is_final else ""
            connection.execute(
                "UPDATE sources SET signature = ?, profile = ?, cursor = ? WHERE id = ?",
                (signature, msgspec.msgpack.encode(checkpoint.profile), checkpoint.cursor, self._source_id),
            )
        self.cursor = checkpoint.cursor
        return True

    def _store_events(self, events: Iterable[ThreadEvent]) -> None:
        self._select_last_exchange()
        for event in events:
            match event:
                case Restart():
                    for table in ("events", "exchanges"):
                        self._connection.execute(f"DELETE FROM {table} WHERE source_id = ?", (self._source_id,))
                    self._exchange_id = None
                case BranchChange():
                    self._change_branch(event)
                case Message(role="user"):
                    self._exchange_id = self._connection.execute(
                        "INSERT INTO exchanges (source_id, line, message_id, timestamp) VALUES (?, ?, ?, ?)",
                        (self._source_id, event.line, event.id, event.timestamp),
                    ).lastrowid
                    self._insert_event(event, self._exchange_id)
                case Message() if self._exchange_id is not None:
                    self._insert_event(event, self._exchange_id)
                case FileWrite():
                    self._insert_event(event, self._exchange_id)
                case Summary() | TaskList():
                    self._insert_event(event, None)
        self._assign_revisions()

    def _insert_event(self, event: Message | FileWrite | Summary | TaskList, exchange_id: int | None) -> None:
        value = msgspec.msgpack.encode(event)
        if self._erased_keys and compute_event_key(value) in self._erased_keys:
            return
        self._connection.execute(
            "INSERT INTO events (source_id, exchange_id, line, kind, value) VALUES (?, ?, ?, ?, ?)",
            (self._source_id, exchange_id, event.line, type(event).__name__, value),
        )
        if exchange_id is not None:
            self._revised_exchange_ids[exchange_id] = None

    def _change_branch(self, change: BranchChange) -> None:
        parameters = (change.is_abandoned, self._source_id, change.first_line, change.last_line)
        assignment = "SET is_abandoned = ? WHERE source_id = ? AND line BETWEEN ? AND ?"
        self._connection.execute(f"UPDATE exchanges {assignment}", parameters)
        rows = self._connection.execute(f"UPDATE events {assignment} RETURNING exchange_id", parameters)
        self._revised_exchange_ids |= {row[0]: None for row in rows if row[0] is not None}
        self._select_last_exchange()

    def _select_last_exchange(self) -> None:
        query = "SELECT id FROM exchanges WHERE source_id = ? AND NOT is_abandoned ORDER BY line DESC, id DESC LIMIT 1"
        row = self._connection.execute(query, (self._source_id,)).fetchone()
        self._exchange_id = row[0] if row else None

    def _assign_revisions(self) -> None:
        exchange_ids, self._revised_exchange_ids = list(self._revised_exchange_ids), {}
        statement = "UPDATE counters SET revision = revision + ? RETURNING revision"
        [(last_revision,)] = self._connection.execute(statement, (len(exchange_ids),)).fetchall()
        revisions = enumerate(exchange_ids, last_revision - len(exchange_ids) + 1)
        self._connection.executemany("UPDATE exchanges SET revision = ? WHERE id = ?", revisions)


def _sanitize_event(event: ThreadEvent) -> ThreadEvent | None:
    """Return None if no authored text remains. `build_file_write` has already redacted a FileWrite."""
    match event:
        case Message(role="user"):
            text = redact_secrets(extract_authored_text(_normalize_spaces(event.text)))
        case Message() | Summary():
            text = _remove_middle(redact_secrets(strip_injected_text(_normalize_spaces(event.text))))
        case TaskList():
            return TaskList(event.line, tuple(map(redact_secrets, event.done)), tuple(map(redact_secrets, event.open)))
        case _:
            return event
    return replace(event, text=text) if text else None


def _normalize_spaces(text: str) -> str:
    """Chat apps and some keyboards insert no-break spaces, which no phrase pattern expects."""
    return text.replace("\u00a0", " ").replace("\u202f", " ")


def _remove_middle(text: str) -> str:
    half = MAX_GENERATED_TEXT_LENGTH // 2
    return text if len(text) <= MAX_GENERATED_TEXT_LENGTH else f"{text[:half]}\n…\n{text[-half:]}"
