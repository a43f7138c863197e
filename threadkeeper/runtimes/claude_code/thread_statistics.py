"""Scans a Claude Code transcript for its compactions and context size, decoding only a few lines."""

import msgspec

from threadkeeper.core.threads import Compaction, ThreadStatistics
from threadkeeper.runtimes.claude_code.records import RECORD_DECODER, CompactMetadata, Record, list_texts
from threadkeeper.runtimes.claude_code.summary_calls import SummaryCallLog
from threadkeeper.runtimes.shared.transcripts.jsonl import (
    Block,
    JsonlReader,
    Position,
    decode_record,
    open_jsonl,
    parse_timestamp,
)

_BOUNDARY_MARKER = b'"compact_boundary"'
_FAILURE_MARKER = b"Error during compaction"
_MARKERS = (_BOUNDARY_MARKER, _FAILURE_MARKER)
_USAGE_MARKER = b'"usage"'


class _ScanState(msgspec.Struct):
    position: Position | None = None
    context_tokens: int = 0
    initial_context_tokens: int = 0
    model: str | None = None
    compactions: dict[str, Compaction] = {}
    call_log: SummaryCallLog = msgspec.field(default_factory=SummaryCallLog)


def scan_statistics(path: str, previous: ThreadStatistics | None) -> ThreadStatistics:
    state = msgspec.msgpack.decode(previous.cursor, type=_ScanState) if previous else _ScanState()
    with open_jsonl(path, state.position) as reader:
        if not reader.is_resumed:
            state = _ScanState()
        last_boundary = b""
        for block in reader.read_blocks():
            state.initial_context_tokens = state.initial_context_tokens or _find_first_context_tokens(block)
            for line in block.find_lines(*_MARKERS) if block.has_marker(*_MARKERS) else ():
                record = decode_record(RECORD_DECODER, line.content)
                if record and (compaction := _parse_compaction(record, line.number, path)):
                    state.compactions.setdefault(compaction.id, compaction)
                    if not compaction.is_failed:
                        last_boundary, state.context_tokens = line.content, compaction.tokens_after or 0
        _read_last_reply(reader, state, last_boundary)
        state.position = reader.get_position()
    state.call_log.read_new_calls(path)
    return ThreadStatistics(
        size_bytes=reader.size_bytes,
        context_tokens=state.context_tokens,
        initial_context_tokens=state.initial_context_tokens,
        model=state.model,
        compactions=state.call_log.complete_compactions(list(state.compactions.values())),
        cursor=msgspec.msgpack.encode(state),
    )


def _find_first_context_tokens(block: Block) -> int:
    records = (decode_record(RECORD_DECODER, line.content) for line in block.find_lines(_USAGE_MARKER))
    return next(filter(None, map(_get_context_tokens, records)), 0)


def _read_last_reply(reader: JsonlReader, state: _ScanState, last_boundary: bytes) -> None:
    """Take the model from the last reply, and the context size too unless `last_boundary` follows that reply."""
    is_compacted = False
    for content in reader.find_contents_backward(_USAGE_MARKER, *([_BOUNDARY_MARKER] if last_boundary else [])):
        is_compacted |= content == last_boundary
        record = decode_record(RECORD_DECODER, content)
        if record and record.message and (context_tokens := _get_context_tokens(record)):
            is_extended = (record.requested_model or "").endswith("[1m]")
            state.model = record.message.model and record.message.model + ("[1m]" if is_extended else "")
            if not is_compacted:
                state.context_tokens = context_tokens
            return


def _get_context_tokens(record: Record | None) -> int:
    if record and record.is_model_reply and record.message and record.message.usage:
        return record.message.usage.context_tokens
    return 0


def _parse_compaction(record: Record, line: int, path: str) -> Compaction | None:
    if record.is_sidechain:
        return None
    compaction_id, timestamp = record.uuid or f"{path}:{line}", parse_timestamp(record.timestamp)
    if record.type == "system" and record.subtype == "compact_boundary":
        metadata = record.compact_metadata or CompactMetadata()
        return Compaction(
            id=compaction_id,
            line=line,
            timestamp=timestamp,
            is_manual=metadata.trigger == "manual",
            duration_seconds=None if metadata.duration_ms is None else metadata.duration_ms / 1000,
            tokens_before=metadata.pre_tokens,
            tokens_after=metadata.post_tokens,
        )
    if _is_compaction_error(record):
        return Compaction(id=compaction_id, line=line, timestamp=timestamp, is_failed=True)
    return None


def _is_compaction_error(record: Record) -> bool:
    """Distinguish the CLI's own error from a message or tool result that quotes it."""
    if record.type == "system" or record.is_api_error_message:
        return record.subtype in (None, "local_command", "informational")
    texts = list_texts(record.message.content) if record.type == "user" and record.message else []
    return not record.origin and any(text.startswith("<local-command-stderr>") for text in texts)
