"""Reads authored messages, file writes, summaries and rewinds from Claude Code's records."""

from collections.abc import Iterator

import msgspec

from threadkeeper.core.threads import (
    BOOKKEEPING,
    COMPACTION_RECORDS,
    MESSAGES,
    TOOL_RESULTS,
    Message,
    Role,
    Summary,
    ThreadEvent,
)
from threadkeeper.runtimes.claude_code.prompts import extract_typed_text, parse_channel_messages
from threadkeeper.runtimes.claude_code.records import RECORD_DECODER, Content, ContentBlock, Origin, Record, list_texts
from threadkeeper.runtimes.claude_code.tool_calls import ToolTracker, get_channel_reply
from threadkeeper.runtimes.shared.transcripts.branches import BranchTracker
from threadkeeper.runtimes.shared.transcripts.event_stream import EventParser
from threadkeeper.runtimes.shared.transcripts.jsonl import parse_timestamp

_BOOKKEEPING_TYPES = frozenset(
    {
        *("agent-name", "ai-title", "api-request", "api-request-blob", "api-request-route", "api-request-shape"),
        *("atis-latch", "attachment", "call-started", "cost-state", "custom-title", "file-history-snapshot"),
        *("last-prompt", "mode", "permission-mode", "pr-link", "progress", "queue-operation", "summary", "system"),
        "tools-used",
        "worktree-state",
    }
)
_TYPED_MODES = (None, "prompt")


class _ParserState(msgspec.Struct):
    branches: BranchTracker = msgspec.field(default_factory=BranchTracker)
    tools: ToolTracker = msgspec.field(default_factory=ToolTracker)
    is_channel_thread: bool = False


class TranscriptParser(EventParser[Record, _ParserState]):
    decoder = RECORD_DECODER
    state_type = _ParserState
    auxiliary_fields = frozenset(
        {
            *("came", "compactMetadata", "cwd", "entrypoint", "id", "model"),
            *("name", "promptId", "requestedModel", "sessionId", "subtype", "timestamp"),
            *("tool_use_id", "usage", "uuid"),
        }
    )

    def classify_record(self, record: Record) -> str | None:
        if record.is_compact_summary or record.compact_metadata:
            return COMPACTION_RECORDS
        if record.type in ("user", "assistant"):
            return TOOL_RESULTS if _list_blocks(record, "tool_result") else MESSAGES
        return BOOKKEEPING if record.type in _BOOKKEEPING_TYPES else None

    def parse_record(self, record: Record, line: int) -> Iterator[ThreadEvent]:
        if record.is_sidechain:
            return
        messages: list[Message] = []
        if record.is_model_reply:
            yield from self._parse_reply(record, line)
        elif record.type == "user" and record.message:
            if results := _list_blocks(record, "tool_result"):
                for block in results:
                    yield from self.state.tools.add_result(block)
            elif record.is_compact_summary:
                yield Summary(line, "\n".join(list_texts(record.message.content)))
            elif not record.plan_content and record.prompt_source != "system":
                messages = self._parse_prompt(record, line, record.message.content, record.origin, record.is_meta)
        elif (queued := record.attachment) and queued.type == "queued_command" and queued.command_mode in _TYPED_MODES:
            yield from self._parse_prompt(record, line, queued.prompt, queued.origin, queued.is_meta)
        if not record.uuid:
            yield from messages
        elif not messages:
            self.state.branches.add_record(record.uuid, record.parent_uuid)
        elif record.uuid not in self.state.branches.turns_by_branch_point:
            yield from self.state.branches.add_prompt(record.uuid, record.parent_uuid, line)
            yield from messages

    def _parse_reply(self, record: Record, line: int) -> Iterator[ThreadEvent]:
        texts = list_texts(record.message.content) if record.message else []
        for block in _list_blocks(record, "tool_use"):
            yield from self.state.tools.add_call(block, record.cwd or "", line)
            if self.state.is_channel_thread:
                texts.append(get_channel_reply(block))
        if text := "\n".join(texts).strip():
            yield self._build_message(record, line, "assistant", text)

    def _parse_prompt(
        self, record: Record, line: int, content: Content, origin: Origin | None, is_meta: bool | None
    ) -> list[Message]:
        texts, origin_kind = list_texts(content), origin.kind if origin else None
        # Only the runtime can set these fields, whereas anybody can type a `<channel>` tag.
        if origin_kind == "channel" or (is_meta and texts and texts[0].lstrip().startswith("<channel ")):
            self.state.is_channel_thread = True
            chat_messages = enumerate(parse_channel_messages("\n".join(texts)))
            return [
                self._build_message(record, line, "user", text, principal, index)
                for index, (principal, text) in chat_messages
            ]
        if is_meta or origin_kind not in (None, "human"):
            return []
        typed_texts = (extract_typed_text(text, is_from_human=origin_kind == "human") for text in texts)
        text = "\n".join(filter(None, typed_texts))
        return [self._build_message(record, line, "user", text)] if text else []

    def _build_message(
        self, record: Record, line: int, role: Role, text: str, principal: str | None = None, index: int = 0
    ) -> Message:
        message_id = (record.uuid or f"{self.source.path}:{line}") + (f".{index}" if index else "")
        timestamp = parse_timestamp(record.timestamp) or self.source.modified_at
        return Message(id=message_id, line=line, timestamp=timestamp, role=role, text=text, principal=principal)


def _list_blocks(record: Record, block_type: str) -> list[ContentBlock]:
    content = record.message.content if record.message else None
    return [block for block in content if block.type == block_type] if isinstance(content, list) else []
