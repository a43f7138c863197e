"""Reads authored messages, file writes, summaries and rollbacks from Codex's records.

A message is stored several times. Only its event is read, because the copy that the model sees is mixed with injected
text. The oldest format has no events.
"""

import hashlib
from collections.abc import Iterator

import msgspec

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
)
from threadkeeper.runtimes.codex.prompts import extract_typed_text
from threadkeeper.runtimes.codex.records import RECORD_DECODER, Payload, Record, TextElement
from threadkeeper.runtimes.codex.tool_calls import ToolTracker
from threadkeeper.runtimes.shared.transcripts.event_stream import EventParser
from threadkeeper.runtimes.shared.transcripts.jsonl import parse_timestamp

MAX_TURN_COUNT = 500
_USER_TYPES = frozenset({"user_message", "UserMessage"})
_ASSISTANT_TYPES = frozenset({"agent_message", "AgentMessage"})
_CALL_TYPES = frozenset({"function_call", "custom_tool_call", "local_shell_call"})
_OUTPUT_TYPES = frozenset({"function_call_output", "custom_tool_call_output"})
_RESULT_EVENT_TYPES = frozenset({"FileChange", "CommandExecution", "patch_apply_end"})
_TOOL_RESULT_TYPES = _OUTPUT_TYPES | _RESULT_EVENT_TYPES | {"exec_command_end", "mcp_tool_call_end", "McpToolCall"}
_MESSAGE_TYPES = _USER_TYPES | _ASSISTANT_TYPES | _CALL_TYPES | {"message", "reasoning"}
_ENVELOPE_TYPES = frozenset(
    {
        *("event_msg", "inter_agent_communication_metadata", "response_item", "session_meta"),
        *("token_usage_record", "turn_context", "world_state"),
    }
)
_COMPACTION_NOTICE = "Compact task completed"


class _ParserState(msgspec.Struct):
    history_hash: str = ""
    """A hash of the thread's origin and its messages so far, which identifies a message that has no ID."""
    timestamp: float = 0.0
    turn_lines: list[int] = []
    tools: ToolTracker = msgspec.field(default_factory=ToolTracker)


class RolloutParser(EventParser[Record, _ParserState]):
    decoder = RECORD_DECODER
    state_type = _ParserState
    auxiliary_fields = frozenset(
        {
            *("call_id", "command", "completed_at_ms", "cwd", "id", "info"),
            *("input", "latest_token_usage_record", "model", "name", "originator", "parent_thread_id"),
            *("session_id", "source", "started_at_ms", "timestamp", "turn_id"),
        }
    )

    def classify_record(self, record: Record) -> str | None:
        payload = record.payload or record
        payload_type = (payload.item or payload).type
        if record.type == "compacted":
            return COMPACTION_RECORDS
        if payload_type in _TOOL_RESULT_TYPES:
            return TOOL_RESULTS
        if payload_type in _MESSAGE_TYPES:
            return MESSAGES
        return BOOKKEEPING if record.type in _ENVELOPE_TYPES or record.record_type or record.is_bare_header else None

    def parse_record(self, record: Record, line: int) -> Iterator[ThreadEvent]:
        state, payload = self.state, record.payload or record
        if record.type == "event_msg":
            yield from self._parse_event(record, payload.item or payload, line)
        elif payload.type in _CALL_TYPES:
            yield from state.tools.add_call(payload, line)
        elif payload.type in _OUTPUT_TYPES:
            yield from state.tools.add_output(payload)
        elif record.type == "compacted" and payload.message:
            yield Summary(line, payload.message)
        elif record.type == "message" and record.role in ("user", "assistant"):
            yield from self._parse_message(record, record, line, "user" if record.role == "user" else "assistant")
        elif record.type == "turn_context":
            state.tools.directory = payload.cwd or state.tools.directory
        elif (record.type == "session_meta" or record.is_bare_header) and not state.turn_lines:
            # A fork of the copying kind repeats the metadata of its ancestors, the oldest last.
            origin = payload.forked_from_id or payload.id or ""
            state.history_hash = f"{payload.id}+{record.timestamp}" if payload.history_base else origin
            state.timestamp = parse_timestamp(record.timestamp)
            state.tools.directory = state.tools.directory or payload.cwd or ""

    def _parse_event(self, record: Record, event: Payload, line: int) -> Iterator[ThreadEvent]:
        if event.type in _USER_TYPES and event.kind in (None, "plain"):
            yield from self._parse_message(record, event, line, "user")
        elif event.type in _ASSISTANT_TYPES and event.message != _COMPACTION_NOTICE:
            yield from self._parse_message(record, event, line, "assistant")
        elif event.type in _RESULT_EVENT_TYPES:
            yield from self.state.tools.add_result_event(event, line)
        elif event.type == "thread_rolled_back" and (turn_count := event.num_turns or 0) > 0 and self.state.turn_lines:
            yield BranchChange(self.state.turn_lines[-turn_count:][0], line)
            del self.state.turn_lines[-turn_count:]

    def _parse_message(self, record: Record, item: Payload, line: int, role: Role) -> Iterator[Message]:
        state = self.state
        if role == "user":
            state.turn_lines = [*state.turn_lines[-MAX_TURN_COUNT:], line]
            text = _extract_user_text(item)
        else:
            text = "\n".join([item.message or "", *item.list_texts()]).strip()
        if text:
            state.history_hash = hashlib.blake2b(f"{state.history_hash}\0{text}".encode(), digest_size=12).hexdigest()
            timestamp = parse_timestamp(record.timestamp) or state.timestamp
            yield Message(id=state.history_hash, line=line, timestamp=timestamp, role=role, text=text)


def _extract_user_text(item: Payload) -> str:
    parts = [(item.message, item.text_elements)]
    if isinstance(item.content, list):
        parts += [(part.text, part.text_elements) for part in item.content]
    texts = (extract_typed_text(_remove_pasted_ranges(text, elements or [])) for text, elements in parts if text)
    return "\n".join(filter(None, texts))


def _remove_pasted_ranges(text: str, elements: list[TextElement]) -> str:
    pasted = [
        item.byte_range for item in elements if item.byte_range and (item.placeholder or "").startswith("[Pasted")
    ]
    content = bytearray(text.encode())
    for byte_range in sorted(pasted, key=lambda item: -item.start):
        del content[byte_range.start : byte_range.end]
    return content.decode(errors="ignore")
