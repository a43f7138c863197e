"""Replays Gemini CLI's operation log into authored messages, file writes, summaries and rewinds.

`$patch.removeIds` only shrinks the model's context, after a compression or a resume, so it abandons nothing.
"""

import zlib
from collections.abc import Iterator

import msgspec

from threadkeeper.core.injected_text import strip_injected_text
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.threads import (
    BOOKKEEPING,
    COMPACTION_RECORDS,
    MESSAGES,
    TOOL_RESULTS,
    BranchChange,
    Message,
    Role,
    Summary,
    ThreadEvent,
    ThreadSource,
)
from threadkeeper.runtimes.gemini_cli.compressions import CompressionDetector, find_replaced_summary
from threadkeeper.runtimes.gemini_cli.projects import read_launch_directory
from threadkeeper.runtimes.gemini_cli.prompts import extract_typed_text
from threadkeeper.runtimes.gemini_cli.records import RECORD_DECODER, SUMMARY_TAG, Record, join_texts
from threadkeeper.runtimes.gemini_cli.tool_calls import FINAL_STATUSES, parse_tool_call
from threadkeeper.runtimes.shared.transcripts.event_stream import EventParser
from threadkeeper.runtimes.shared.transcripts.jsonl import parse_timestamp

MAX_TRACKED_COUNT = 2000
_NOTICE_TYPES = ("info", "error", "warning")


class ParserState(msgspec.Struct):
    detector: CompressionDetector = msgspec.field(default_factory=CompressionDetector)
    candidate_events: tuple[Summary, list[Message]] | None = None
    """The detector's candidate, redacted: as a summary, and as a prompt."""
    has_operations: bool = False
    """Until the first operation, records are a migrated or imported history, which is no copy of earlier lines."""
    is_in_copy: bool = False
    """The history is being appended again under new IDs."""
    lines_by_id: dict[str, int] = {}
    """For messages and finished tool calls. A copied prompt has the line of its original."""
    lines_by_digest: dict[int, int] = {}
    last_digest: int = 0


class TranscriptParser(EventParser[Record, ParserState]):
    decoder = RECORD_DECODER
    state_type = ParserState
    auxiliary_fields = frozenset({"kind", "lastUpdated", "startTime", "timestamp", "tokens", "toolCalls"})

    def __init__(self, source: ThreadSource, state: ParserState) -> None:
        super().__init__(source, state)
        self._directory = read_launch_directory(source.path)

    def classify_record(self, record: Record) -> str | None:
        if record.id and record.type in ("user", "gemini"):
            if self.state.is_in_copy:
                return COMPACTION_RECORDS
            return TOOL_RESULTS if record.tool_calls or record.is_tool_result else MESSAGES
        is_operation = record.update or record.patch or record.rewind_to
        return BOOKKEEPING if is_operation or record.session_id or record.type in _NOTICE_TYPES else None

    def parse_record(self, record: Record, line: int) -> Iterator[ThreadEvent]:
        state = self.state
        is_compressed = state.detector.add_record(record, line) is not None
        if state.candidate_events:
            (summary, prompts), state.candidate_events = state.candidate_events, None
            yield from [summary] if is_compressed else prompts
            state.is_in_copy = is_compressed
        if record.id:
            yield from self._parse_message(record, record.id, line)
        elif record.update or record.patch or record.rewind_to:
            state.has_operations, state.is_in_copy = True, False
            if record.rewind_to:
                yield self._rewind_history(record.rewind_to, line)
            elif replaced := find_replaced_summary(record):
                yield Summary(line, _extract_summary(replaced.text))

    def _parse_message(self, record: Record, message_id: str, line: int) -> Iterator[ThreadEvent]:
        state = self.state
        is_new = _track_line(state.lines_by_id, message_id, line)
        if record.type == "gemini":
            # Gemini CLI's own replies, such as a copy or the placeholder of an interrupted one, name no model.
            if not state.is_in_copy and (record.model or isinstance(record.content, str)):
                yield from self._parse_reply(record, line)
        elif record.type != "user":
            return
        elif state.detector.candidate:
            summary = redact_secrets(strip_injected_text(_extract_summary(record.text)))
            state.candidate_events = Summary(line, summary), self._parse_prompt(record, line) if is_new else []
        elif record.is_session_context:
            state.is_in_copy = state.has_operations
        elif state.is_in_copy:
            state.lines_by_id[message_id] = state.lines_by_digest.get(_compute_digest(record.text), line)
        elif record.text.startswith(SUMMARY_TAG):
            yield Summary(line, _extract_summary(record.text))
        elif is_new:
            yield from self._parse_prompt(record, line)

    def _parse_prompt(self, record: Record, line: int) -> list[Message]:
        state, sent_text = self.state, record.text
        text = extract_typed_text(join_texts(record.display_content) or sent_text)
        digest = _compute_digest(text)
        # The extra turn that a hook demands, or that recovers from a loop, displays the previous prompt again.
        if not text or record.is_tool_result or (digest == state.last_digest and text not in sent_text):
            return []
        state.last_digest = digest
        state.lines_by_digest.pop(sent_digest := _compute_digest(sent_text), None)
        _track_line(state.lines_by_digest, sent_digest, line)
        return [self._build_message(record, line, "user", redact_secrets(strip_injected_text(text)))]

    def _parse_reply(self, record: Record, line: int) -> Iterator[ThreadEvent]:
        """A reply is appended again whenever one of its tool calls advances."""
        if (text := record.text.strip()) and _track_line(self.state.lines_by_id, f"{record.id} text", line):
            yield self._build_message(record, line, "assistant", text)
        for call in record.tool_calls or ():
            if call.status in FINAL_STATUSES and _track_line(self.state.lines_by_id, f"{record.id} {call.id}", line):
                yield from parse_tool_call(call, self._directory, line)

    def _rewind_history(self, message_id: str, line: int) -> BranchChange:
        """An unknown `message_id` is older than every tracked message."""
        lines_by_id = self.state.lines_by_id
        return BranchChange(lines_by_id.get(message_id) or next(iter(lines_by_id.values()), 1), line)

    def _build_message(self, record: Record, line: int, role: Role, text: str) -> Message:
        timestamp = parse_timestamp(record.timestamp) or self.source.modified_at
        return Message(id=record.id or "", line=line, timestamp=timestamp, role=role, text=text)


def _track_line[Key](lines: dict[Key, int], key: Key, line: int) -> bool:
    """Add `key` and return True, unless it is tracked already."""
    if key in lines:
        return False
    lines[key] = line
    if len(lines) > MAX_TRACKED_COUNT:
        del lines[next(iter(lines))]
    return True


def _compute_digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _extract_summary(text: str) -> str:
    """The model's reasoning can precede the snapshot."""
    return text.rpartition(SUMMARY_TAG)[2].partition(SUMMARY_TAG.replace("<", "</"))[0].strip()
