"""Reads authored messages, file writes, summaries and undone turns from an OpenCode session."""

import itertools
from collections.abc import Iterator

import msgspec

from threadkeeper.core.threads import (
    BOOKKEEPING,
    COMPACTION_RECORDS,
    IMAGES,
    MESSAGES,
    TOOL_RESULTS,
    BranchChange,
    Checkpoint,
    ContentProfile,
    Message,
    Restart,
    Role,
    Summary,
    ThreadEvent,
    ThreadSource,
)
from threadkeeper.runtimes.opencode.database import SessionDatabase, is_headless_session
from threadkeeper.runtimes.opencode.prompts import remove_argument_quotes
from threadkeeper.runtimes.opencode.rows import FIRST_KEY, MessageKey, MessageRow, PartData, SessionRows
from threadkeeper.runtimes.opencode.tool_calls import parse_tool_call
from threadkeeper.runtimes.shared.transcripts.event_stream import CHECKPOINT_BYTES
from threadkeeper.runtimes.shared.transcripts.long_lines import MAX_LINE_BYTES

MAX_RECENT_KEY_COUNT = 500
_CATEGORIES_BY_TYPE = {
    **dict.fromkeys(("text", "reasoning", "file", "agent", "subtask"), MESSAGES),
    **dict.fromkeys(("step-start", "step-finish", "patch", "snapshot", "retry"), BOOKKEEPING),
    "tool": TOOL_RESULTS,
    "compaction": COMPACTION_RECORDS,
}


class _Cursor(msgspec.Struct, array_like=True):
    recent_keys: list[MessageKey] = msgspec.field(default_factory=lambda: [FIRST_KEY])
    message_count: int = 0
    profile: ContentProfile = msgspec.field(default_factory=ContentProfile)

    @property
    def last_key(self) -> MessageKey:
        return self.recent_keys[-1]

    def add_message(self, key: MessageKey) -> None:
        self.recent_keys.append(key)
        del self.recent_keys[:-MAX_RECENT_KEY_COUNT]
        self.message_count += 1

    def remove_last_messages(self, rows: SessionRows, count: int) -> bool:
        """Move back by `count` messages, so that `/redo` reads them again. Return False if others are missing."""
        if not 0 < count < len(self.recent_keys):
            return False
        del self.recent_keys[-count:]
        self.message_count -= count
        return rows.count_messages(self.last_key) == self.message_count

    def build_checkpoint(self) -> Checkpoint:
        return Checkpoint(msgspec.msgpack.encode(self), self.profile.copy_profile())


def stream_session_events(source: ThreadSource, encoded_cursor: bytes) -> Iterator[ThreadEvent]:
    cursor = msgspec.msgpack.decode(encoded_cursor, type=_Cursor) if encoded_cursor else _Cursor()
    with SessionDatabase(source.path) as database:
        rows = SessionRows(database, source.row_key)
        if (kept_count := rows.count_messages(cursor.last_key)) != cursor.message_count:
            undone_lines = BranchChange(kept_count + 1, cursor.message_count)
            if cursor.remove_last_messages(rows, cursor.message_count - kept_count):
                yield undone_lines
            else:
                cursor = _Cursor()
                yield Restart()
        unsaved_bytes = 0
        for row in _read_finished_messages(rows, cursor.last_key):
            cursor.add_message(row.key)
            parts = list(rows.read_parts(row.id))
            unsaved_bytes += _add_to_profile(cursor.profile, row, parts, cursor.message_count)
            yield from _parse_message(rows, row, [part for _, part in parts if part], cursor.message_count)
            if unsaved_bytes >= CHECKPOINT_BYTES:
                unsaved_bytes = 0
                yield cursor.build_checkpoint()
    yield cursor.build_checkpoint()


def _read_finished_messages(rows: SessionRows, after_key: MessageKey) -> Iterator[MessageRow]:
    """Stop at a message whose rows are still being written. One that a later reply follows was cut off by a crash."""
    for row, next_row in itertools.pairwise(itertools.chain(rows.read_messages(after_key), [None])):
        if row is None or (next_row is None and row.data.role == "user" and not any(rows.read_parts(row.id))):
            return
        if row.data.is_streaming and not any(later.data.role == "assistant" for later in rows.read_messages(row.key)):
            return
        yield row


def _parse_message(rows: SessionRows, row: MessageRow, parts: list[PartData], line: int) -> Iterator[ThreadEvent]:
    texts = (part.text for part in parts if part.type == "text" and not (part.synthetic or part.ignored))
    text, data = "\n".join(texts).strip(), row.data
    if data.is_summary:
        if not data.error:
            yield Summary(line, text)
    elif text and data.role in ("user", "assistant"):
        role: Role = "user" if data.role == "user" else "assistant"
        # `opencode run --continue` can add a prompt to any session.
        if role == "user" and (is_headless_session(rows.permission) or text[0] == text[-1] == '"'):
            text = remove_argument_quotes(text)
        yield Message(id=row.compute_record_id(text), line=line, timestamp=row.created_ms / 1000, role=role, text=text)
    for part in parts:
        if part.state:
            yield from parse_tool_call(part.tool, part.state, rows.directory, line)


def _add_to_profile(
    profile: ContentProfile, row: MessageRow, parts: list[tuple[int, PartData | None]], line: int
) -> int:
    """Return the size of the message in bytes."""
    profile.add_bytes(BOOKKEEPING, row.size_bytes)
    profile.invalid_line_count += not row.data.role
    for size_bytes, part in parts:
        if size_bytes > profile.largest_line_bytes:
            profile.largest_line, profile.largest_line_bytes = line, size_bytes
        if part is None:
            is_oversized = size_bytes > MAX_LINE_BYTES
            profile.oversized_line_count += is_oversized
            profile.invalid_line_count += not is_oversized
            profile.add_bytes(TOOL_RESULTS if is_oversized else BOOKKEEPING, size_bytes)
            continue
        profile.unknown_record_count += part.type not in _CATEGORIES_BY_TYPE
        image_bytes = size_bytes if part.mime.startswith("image/") else len(part.state.attachments) if part.state else 0
        if image_bytes:
            profile.add_bytes(IMAGES, image_bytes)
        category = COMPACTION_RECORDS if row.data.is_summary else _CATEGORIES_BY_TYPE.get(part.type, BOOKKEEPING)
        profile.add_bytes(category, size_bytes - image_bytes)
    profile.add_growth_sample(row.created_ms / 1000)
    return row.size_bytes + sum(size_bytes for size_bytes, _ in parts)
