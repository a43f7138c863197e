"""Sums an OpenCode session's size and reads its compactions, without reading the content of its parts."""

import itertools

import msgspec

from threadkeeper.core.threads import Compaction, ThreadStatistics
from threadkeeper.runtimes.opencode.rows import FIRST_KEY, MessageKey, MessageRow, SessionRows, Tokens

OPEN_TURN_COUNT = 2
"""OpenCode still updates the rows of this many last turns in place, so each scan reads them again."""


class _ScanState(msgspec.Struct):
    last_key: MessageKey = FIRST_KEY
    message_count: int = 0
    size_bytes: int = 0
    context_tokens: int = 0
    initial_context_tokens: int = 0
    model: str | None = None
    compactions: list[Compaction] = []


def scan_statistics(rows: SessionRows, previous: ThreadStatistics | None) -> ThreadStatistics:
    state = msgspec.msgpack.decode(previous.cursor, type=_ScanState) if previous else _ScanState()
    if rows.count_messages(state.last_key) != state.message_count:
        state = _ScanState()
    prompt_keys = (row.key for row in rows.read_messages(state.last_key, is_reversed=True) if row.data.role == "user")
    if open_key := next(itertools.islice(prompt_keys, OPEN_TURN_COUNT - 1, None), None):
        _add_messages(rows, state, open_key)
    cursor = msgspec.msgpack.encode(state)
    _add_messages(rows, state, None)
    return ThreadStatistics(
        size_bytes=state.size_bytes,
        context_tokens=state.context_tokens,
        initial_context_tokens=state.initial_context_tokens,
        model=state.model,
        compactions=state.compactions,
        is_superseded=rows.is_archived,
        cursor=cursor,
    )


def _add_messages(rows: SessionRows, state: _ScanState, end_key: MessageKey | None) -> None:
    """Add the messages after `state.last_key` and before `end_key`."""
    start_key = state.last_key
    for row in rows.read_messages(start_key):
        if row.key == end_key:
            break
        state.last_key, data = row.key, row.data
        state.message_count += 1
        state.size_bytes += row.size_bytes
        if data.is_summary:
            if not data.is_streaming and not (data.error and data.error.name == "MessageAbortedError"):
                state.compactions.append(_build_compaction(rows, row, state))
                state.context_tokens = state.context_tokens if data.error else 0
        elif data.tokens and (context_tokens := data.tokens.context_tokens):
            state.context_tokens, state.model = context_tokens, data.model_id
            state.initial_context_tokens = state.initial_context_tokens or context_tokens
    state.size_bytes += rows.measure_parts(start_key, state.last_key)


def _build_compaction(rows: SessionRows, row: MessageRow, state: _ScanState) -> Compaction:
    data, tokens = row.data, row.data.tokens or Tokens()
    has_usage = tokens.context_tokens > 0
    return Compaction(
        id=row.compute_record_id(),
        line=state.message_count,
        timestamp=(data.time.completed or row.created_ms) / 1000,
        is_failed=data.error is not None,
        is_manual=any(part and part.auto is False for _, part in rows.read_parts(data.parent_id)),
        duration_seconds=max(data.time.completed - row.created_ms, 0) / 1000 if data.time.completed else None,
        tokens_before=state.context_tokens or None,
        input_tokens=tokens.input + tokens.cache.write if has_usage else None,
        cached_tokens=tokens.cache.read if has_usage else None,
        output_tokens=tokens.output if has_usage else None,
        cost_usd=data.cost or None,
    )
