"""Scans a Gemini CLI transcript for its compressions and context size, decoding only a few lines."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from threadkeeper.core.threads import Compaction, ThreadStatistics
from threadkeeper.runtimes.gemini_cli.compressions import CompressionDetector, build_compaction, find_replaced_summary
from threadkeeper.runtimes.gemini_cli.records import RECORD_DECODER, Record
from threadkeeper.runtimes.shared.transcripts.jsonl import Block, JsonlReader, Position, decode_record, open_jsonl

_RESTART_MARKERS = (b'"sessionId"', b'"messages"')
_USAGE_MARKER = b'"tokens"'


class ScanState(msgspec.Struct):
    position: Position | None = None
    context_tokens: int = 0
    initial_context_tokens: int = 0
    model: str | None = None
    compactions: dict[str, Compaction] = {}
    detector: CompressionDetector = msgspec.field(default_factory=CompressionDetector)

    def add_last_reply(self, newest_first: Iterable[Record | None]) -> None:
        if reply := next((record for record in newest_first if record and record.context_tokens), None):
            self.context_tokens, self.model = reply.context_tokens, reply.model

    def add_first_reply(self, records: Iterable[Record | None]) -> None:
        if not self.initial_context_tokens:
            self.initial_context_tokens = next(filter(None, (item.context_tokens for item in records if item)), 0)

    def build_statistics(self, size_bytes: int) -> ThreadStatistics:
        return ThreadStatistics(
            size_bytes=size_bytes,
            context_tokens=self.context_tokens,
            initial_context_tokens=self.initial_context_tokens,
            model=self.model,
            compactions=list(self.compactions.values()),
            cursor=msgspec.msgpack.encode(self),
        )


def scan_statistics(path: str, previous: ThreadStatistics | None) -> ThreadStatistics:
    state = msgspec.msgpack.decode(previous.cursor, type=ScanState) if previous else ScanState()
    with open_jsonl(path, state.position) as reader:
        if not reader.is_resumed:
            state = ScanState()
        skipped_count = 0
        for block in reader.read_blocks():
            state.add_first_reply(_decode_records(line.content for line in block.find_lines(_USAGE_MARKER)))
            if state.detector.is_restarted or state.detector.candidate or block.has_marker(*_RESTART_MARKERS):
                _read_last_reply(reader, state, range(1, skipped_count + 1))
                _scan_block(block, state)
                skipped_count = 0
            else:
                skipped_count += 1
        _read_last_reply(reader, state, range(skipped_count))
        state.position = reader.get_position()
    return state.build_statistics(reader.size_bytes)


def _read_last_reply(reader: JsonlReader, state: ScanState, ages: range) -> None:
    state.add_last_reply(_decode_records(reader.find_contents_backward(_USAGE_MARKER, ages=ages)))


def _scan_block(block: Block, state: ScanState) -> None:
    """Decode the lines from each restart on, and the last reply before each compression."""
    detector, skipped_contents = state.detector, list[bytes]()
    for line in block.split_lines():
        skipped_contents.append(line.content)
        may_restart = b'"$set"' in line.content[:32] and any(map(line.content.__contains__, _RESTART_MARKERS))
        is_relevant = may_restart or detector.is_restarted or detector.candidate
        if not (is_relevant and (record := decode_record(RECORD_DECODER, line.content))):
            continue
        summary = find_replaced_summary(record)
        compaction = detector.add_record(record, line.number) or (summary and build_compaction(summary, line.number))
        if compaction and compaction.id not in state.compactions:
            state.add_last_reply(_decode_records(reversed(skipped_contents)))
            state.compactions[compaction.id] = replace(compaction, tokens_before=state.context_tokens or None)
            state.context_tokens, skipped_contents = 0, []
    state.add_last_reply(_decode_records(reversed(skipped_contents)))


def _decode_records(contents: Iterable[bytes]) -> Iterable[Record | None]:
    return (decode_record(RECORD_DECODER, content) for content in contents if _USAGE_MARKER in content)
