"""The parts of Codex's rollout records that threadkeeper reads, in every format generation."""

import msgspec
from msgspec import Raw, Struct

from threadkeeper.runtimes.shared.transcripts.jsonl import Count, Milliseconds


class Usage(Struct):
    input_tokens: Count = 0
    """Includes `cached_input_tokens`."""
    cached_input_tokens: Count = 0
    output_tokens: Count = 0
    total_tokens: Count = 0


class UsageRecord(Struct):
    usage: Usage | None = None


class TokenInfo(Struct):
    last_token_usage: Usage | None = None
    model_context_window: Count | None = None


class ByteRange(Struct):
    start: Count = 0
    end: Count = 0


class TextElement(Struct):
    byte_range: ByteRange | None = None
    placeholder: str | None = None


class ContentPart(Struct):
    type: str = ""
    text: str | None = None
    text_elements: list[TextElement] | None = None


class FileChange(Struct):
    type: str | None = None
    content: str | None = None
    unified_diff: str | None = None
    move_path: str | None = None


class HistoryBase(Struct):
    thread_id: str | None = None
    end_ordinal_exclusive: Count = 0


class Payload(Struct):
    """A payload of any type, or an `item` inside one."""

    type: str = ""
    id: str | None = None
    role: str | None = None
    content: list[ContentPart] | str | None = None
    message: str | None = None
    text_elements: list[TextElement] | None = None
    kind: str | None = None
    item: Payload | None = None
    num_turns: int | None = None
    # Session metadata and turn context.
    turn_id: str | None = None
    cwd: str | None = None
    model: str | None = None
    originator: str | None = None
    source: str | dict[str, Raw] | None = None
    session_id: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: HistoryBase | None = None
    # Tool calls.
    name: str | None = None
    call_id: str | None = None
    arguments: Raw = Raw()
    input: str | None = None
    action: Raw = Raw()
    output: Raw = Raw()
    command: list[str] | str | None = None
    changes: dict[str, FileChange] | None = None
    status: str | dict[str, Raw] | None = None
    success: bool | None = None
    exit_code: int | None = None
    # Tokens and compactions.
    info: TokenInfo | None = None
    latest_token_usage_record: UsageRecord | None = None
    replacement_history: Raw = Raw()
    error: Raw = Raw()
    started_at_ms: Milliseconds | None = None
    completed_at_ms: Milliseconds | None = None

    def list_texts(self) -> list[str]:
        if isinstance(self.content, str):
            return [self.content]
        return [part.text for part in self.content or () if part.text]


class Record(Payload):
    """The oldest format has no envelope, so a record is its own payload."""

    timestamp: str | None = None
    payload: Payload | None = None
    record_type: str | None = None

    @property
    def is_bare_header(self) -> bool:
        return bool(self.id and self.timestamp and not self.type)


RECORD_DECODER = msgspec.json.Decoder(Record)
