"""Scans a Codex rollout for its compactions and context size, decoding only the blocks around a compaction."""

import zlib
from collections.abc import Iterator

import msgspec

from threadkeeper.core.threads import Compaction, ThreadStatistics
from threadkeeper.runtimes.codex.records import RECORD_DECODER, Payload, Record, TokenInfo
from threadkeeper.runtimes.shared.transcripts.jsonl import (
    Block,
    JsonlReader,
    Position,
    decode_record,
    open_jsonl,
    parse_timestamp,
)

_COMPACTION_MARKER = b'"compacted"'
_REMOTE_FAILURE_TEXT = b"compact task"
_ERROR_MARKER = b'"error"'
_TOKEN_MARKER = b'"last_token_usage"'
_TURN_MARKER = b'"turn_context"'
_MAX_TRAILING_LINE_COUNT = 12
"""How far after a `compacted` record its duration and the new context size are looked for."""
_THRESHOLD_RATIO = 0.9
_REPORTED_WINDOW_RATIO = 0.95
_CATALOG_WINDOWS = frozenset({128_000, 200_000, 272_000})
"""Old versions report these windows whole, and later ones report _REPORTED_WINDOW_RATIO of them."""


class _ScanState(msgspec.Struct):
    position: Position | None = None
    history_id: str = ""
    """Equal in a fork that copied its parent's records."""
    context_tokens: int = 0
    initial_context_tokens: int = 0
    context_window: int | None = None
    model: str | None = None
    started_turn_id: str | None = None
    """The latest turn that got as far as its first model request."""
    compactions: list[Compaction] = []

    def is_after_compaction(self, line: int) -> bool:
        return bool(self.compactions) and line - self.compactions[-1].line <= _MAX_TRAILING_LINE_COUNT

    def add_token_count(self, info: TokenInfo) -> None:
        self.context_window = info.model_context_window or self.context_window
        if usage := info.last_token_usage:
            self.context_tokens = usage.total_tokens
            self.initial_context_tokens = self.initial_context_tokens or usage.total_tokens

    def add_turn_context(self, payload: Payload) -> None:
        self.model, self.started_turn_id = payload.model, payload.turn_id

    def complete_compaction(self, **figures: float) -> None:
        """Set those of `figures` that the latest compaction lacks."""
        latest = self.compactions[-1]
        missing = {name: value for name, value in figures.items() if getattr(latest, name) is None}
        self.compactions[-1] = latest if latest.is_failed else msgspec.structs.replace(latest, **missing)


def scan_statistics(path: str, previous: ThreadStatistics | None) -> ThreadStatistics:
    state = msgspec.msgpack.decode(previous.cursor, type=_ScanState) if previous else _ScanState()
    with open_jsonl(path, state.position) as reader:
        if not reader.is_resumed:
            state = _ScanState()
        _scan_blocks(reader, state)
        state.position = reader.get_position()
    return ThreadStatistics(
        size_bytes=reader.size_bytes,
        context_tokens=state.context_tokens,
        initial_context_tokens=state.initial_context_tokens,
        compaction_threshold=_compute_threshold(state.context_window),
        model=state.model,
        compactions=state.compactions,
        cursor=msgspec.msgpack.encode(state),
    )


def _scan_blocks(reader: JsonlReader, state: _ScanState) -> None:
    """Decode the blocks that need it. Of the blocks between them, only the latest figures matter."""
    skipped_count, turn_block = 0, None
    for block in reader.read_blocks():
        is_needed = not state.initial_context_tokens or state.is_after_compaction(block.first_line)
        if not (is_needed or block.has_marker(_COMPACTION_MARKER, _ERROR_MARKER)):
            skipped_count += 1
            turn_block = block if block.has_marker(_TURN_MARKER) else turn_block
            continue
        _add_last_records(
            state, reader.find_contents_backward(_TOKEN_MARKER, ages=range(1, skipped_count + 1)), turn_block
        )
        skipped_count, turn_block = 0, None
        for line in block.split_lines():
            if record := decode_record(RECORD_DECODER, line.content):
                _add_record(state, record, line.number)
    _add_last_records(state, reader.find_contents_backward(_TOKEN_MARKER, ages=range(skipped_count)), turn_block)


def _add_last_records(state: _ScanState, token_contents: Iterator[bytes], turn_block: Block | None) -> None:
    for content in token_contents:
        record = decode_record(RECORD_DECODER, content)
        if record and record.payload and record.payload.type == "token_count" and record.payload.info:
            state.add_token_count(record.payload.info)
            break
    for content in turn_block.find_contents_backward(_TURN_MARKER) if turn_block else ():
        record = decode_record(RECORD_DECODER, content)
        if record and record.type == "turn_context" and record.payload:
            state.add_turn_context(record.payload)
            break


def _add_record(state: _ScanState, record: Record, line: int) -> None:
    if not (payload := record.payload):
        return
    if record.type == "session_meta":
        # A fork of the copying kind repeats the metadata of its ancestors, the oldest last.
        base = payload.history_base
        state.history_id = f"{payload.id}+{record.timestamp}" if base else payload.forked_from_id or payload.id or ""
    elif record.type == "compacted":
        state.compactions.append(_build_compaction(state, payload, line, parse_timestamp(record.timestamp)))
    elif record.type == "turn_context":
        state.add_turn_context(payload)
    elif record.type != "event_msg":
        return
    elif payload.type == "token_count" and payload.info:
        state.add_token_count(payload.info)
        usage = payload.info.last_token_usage
        if usage and not usage.input_tokens and state.is_after_compaction(line):
            state.complete_compaction(tokens_after=usage.total_tokens)
    elif payload.item and payload.item.type == "ContextCompaction":
        if payload.started_at_ms and payload.completed_at_ms and state.is_after_compaction(line):
            state.complete_compaction(duration_seconds=(payload.completed_at_ms - payload.started_at_ms) / 1000)
    elif _is_compaction_error(state, payload):
        compaction_id, timestamp = f"{state.history_id}:{len(state.compactions)}", parse_timestamp(record.timestamp)
        state.compactions.append(Compaction(id=compaction_id, line=line, timestamp=timestamp, is_failed=True))


def _build_compaction(state: _ScanState, payload: Payload, line: int, timestamp: float) -> Compaction:
    checksum = zlib.crc32(payload.replacement_history, zlib.crc32((payload.message or "").encode()))
    usage = payload.latest_token_usage_record.usage if payload.latest_token_usage_record else None
    return Compaction(
        id=f"{state.history_id}:{len(state.compactions)}:{checksum:x}",
        line=line,
        timestamp=timestamp,
        tokens_before=(usage.input_tokens if usage else state.context_tokens) or None,
        input_tokens=max(usage.input_tokens - usage.cached_input_tokens, 0) if usage else None,
        cached_tokens=usage.cached_input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
    )


def _is_compaction_error(state: _ScanState, payload: Payload) -> bool:
    if payload.type == "error":
        return _REMOTE_FAILURE_TEXT in (payload.message or "").encode()
    if payload.type != "task_complete" or bytes(payload.error) in (b"", b"null"):
        return False
    # The error of a local compaction does not name it, but it ends the turn before any `turn_context` is written.
    has_failed_early = bool(payload.turn_id and state.started_turn_id) and payload.turn_id != state.started_turn_id
    return has_failed_early or _REMOTE_FAILURE_TEXT in bytes(payload.error)


def _compute_threshold(window: int | None) -> int | None:
    if not window:
        return None
    return round(window / (1 if window in _CATALOG_WINDOWS else _REPORTED_WINDOW_RATIO) * _THRESHOLD_RATIO)
