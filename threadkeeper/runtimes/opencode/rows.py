"""The rows of OpenCode's sessions. A record's line is the position of its message in the session."""

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from threadkeeper.runtimes.opencode.database import DATA_SIZE, SessionDatabase
from threadkeeper.runtimes.shared.transcripts.jsonl import Count, Milliseconds, decode_record
from threadkeeper.runtimes.shared.transcripts.long_lines import MAX_LINE_BYTES

type MessageKey = tuple[int, str]
"""`time_created` and `id`, which order the messages."""

FIRST_KEY: MessageKey = (-1, "")
LAST_KEY: MessageKey = (2**62, "")
_RANGE = "session_id = ? AND (time_created, id) > (?, ?) AND (time_created, id) <= (?, ?)"
_BOUNDED_DATA = f"CASE WHEN {DATA_SIZE} <= {MAX_LINE_BYTES} THEN CAST(data AS BLOB) ELSE x'' END"


class CacheTokens(Struct):
    read: Count = 0
    write: Count = 0


class Tokens(Struct):
    total: Count = 0
    input: Count = 0
    """Excludes cached tokens."""
    output: Count = 0
    cache: CacheTokens = msgspec.field(default_factory=CacheTokens)

    @property
    def context_tokens(self) -> int:
        return self.total or self.input + self.output + self.cache.read + self.cache.write


class Times(Struct):
    completed: Milliseconds | None = None


class Model(Struct, rename={"provider_id": "providerID", "model_id": "modelID"}):
    provider_id: str = ""
    model_id: str = ""


class Error(Struct):
    name: str = ""


class MessageData(Model):
    role: str = ""
    parent_id: str = msgspec.field(default="", name="parentID")
    agent: str = ""
    model: Model | None = None
    """Of a user message. An assistant message has the fields itself."""
    summary: Raw = Raw()
    """`true` on the reply that holds a compaction's summary, and an unrelated object on a user message."""
    time: Times = msgspec.field(default_factory=Times)
    tokens: Tokens | None = None
    cost: float | None = None
    finish: str | None = None
    error: Error | None = None

    @property
    def is_summary(self) -> bool:
        return len(self.summary) == len(b"true") and bytes(self.summary) == b"true"

    @property
    def is_streaming(self) -> bool:
        return self.role == "assistant" and self.time.completed is None and self.error is None


class ToolState(Struct):
    status: str = ""
    input: Raw = Raw(b"{}")
    metadata: Raw = Raw(b"{}")
    attachments: Raw = Raw()


class PartData(Struct):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None
    auto: bool | None = None
    mime: str = ""
    tool: str = ""
    state: ToolState | None = None


class MessageRow(NamedTuple):
    created_ms: int
    id: str
    size_bytes: int
    data: MessageData
    """Has no role if the row is invalid."""

    @property
    def key(self) -> MessageKey:
        return self.created_ms, self.id

    def compute_record_id(self, text: str = "") -> str:
        """A fork copies a message with a new ID and the same time."""
        return f"{self.data.role}-{self.created_ms}-{zlib.crc32(text.encode(errors='replace')):08x}"


class _Revert(Struct, rename={"message_id": "messageID", "part_id": "partID"}):
    message_id: str
    part_id: str | None = None


_MESSAGE_DECODER = msgspec.json.Decoder(MessageData)
_PART_DECODER = msgspec.json.Decoder(PartData)
_REVERT_DECODER = msgspec.json.Decoder(_Revert)


class SessionRows:
    """The messages of one session, except those that `/undo` has hidden and the next prompt will delete."""

    def __init__(self, database: SessionDatabase, session_id: str) -> None:
        self.database = database
        self.session_id = session_id
        query = "SELECT directory, permission, time_archived, revert FROM session WHERE id = ?"
        row: tuple[Any, ...] = database.select_row(query, session_id) or ("", None, None, None)
        self.directory: str = row[0]
        self.permission: str | None = row[1]
        self.is_archived = bool(row[2])
        self._last_key = self._find_last_visible_key(row[3])

    def count_messages(self, last_key: MessageKey = LAST_KEY) -> int:
        parameters = (self.session_id, *FIRST_KEY, *min(last_key, self._last_key))
        return int(self.database.select_row(f"SELECT count(*) FROM message WHERE {_RANGE}", *parameters)[0])

    def read_messages(self, after_key: MessageKey = FIRST_KEY, *, is_reversed: bool = False) -> Iterator[MessageRow]:
        order = "time_created DESC, id DESC" if is_reversed else "time_created, id"
        query = f"SELECT time_created, id, CAST(data AS BLOB) FROM message WHERE {_RANGE} ORDER BY {order}"
        for created_ms, key, content in self.database.select_rows(query, self.session_id, *after_key, *self._last_key):
            yield MessageRow(created_ms, key, len(content), decode_record(_MESSAGE_DECODER, content) or MessageData())

    def read_parts(self, message_id: str) -> Iterator[tuple[int, PartData | None]]:
        """Yield each part's size in bytes and its data, which is None if the row is invalid or oversized."""
        query = f"SELECT {DATA_SIZE}, {_BOUNDED_DATA} FROM part WHERE message_id = ? ORDER BY id"
        for size_bytes, content in self.database.select_rows(query, message_id):
            yield size_bytes, decode_record(_PART_DECODER, content)

    def measure_parts(self, after_key: MessageKey, last_key: MessageKey = LAST_KEY) -> int:
        """Return the size in bytes of the parts of the messages after `after_key`, up to `last_key`."""
        selection = f"SELECT id FROM message WHERE {_RANGE}"
        query = f"SELECT total({DATA_SIZE}) FROM part WHERE message_id IN ({selection})"
        return int(self.database.select_row(query, self.session_id, *after_key, *min(last_key, self._last_key))[0])

    def find_last_prompt(self) -> MessageData | None:
        return next((row.data for row in self.read_messages(is_reversed=True) if row.data.model), None)

    def _find_last_visible_key(self, encoded_revert: str | None) -> MessageKey:
        revert = decode_record(_REVERT_DECODER, encoded_revert) if encoded_revert else None
        row = revert and self.database.select_row(
            "SELECT time_created, id FROM message WHERE id = ?", revert.message_id
        )
        if not (revert and row):
            return LAST_KEY
        operator = "<=" if revert.part_id else "<"
        query = f"SELECT time_created, id FROM message WHERE session_id = ? AND (time_created, id) {operator} (?, ?)"
        last = self.database.select_row(f"{query} ORDER BY time_created DESC, id DESC", self.session_id, *row)
        return (last[0], last[1]) if last else FIRST_KEY
