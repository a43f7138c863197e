"""Reads the log of model calls beside a transcript, which alone records a compaction's usage and most failures."""

import os

import msgspec

from threadkeeper.core.threads import Compaction
from threadkeeper.runtimes.claude_code.records import RECORD_DECODER, Record
from threadkeeper.runtimes.shared.transcripts.jsonl import Position, decode_record, open_jsonl, parse_timestamp

MAX_GAP_SECONDS = 60
"""The longest time between a request and its retry, or between a response and the transcript's record of it."""


class SummaryCall(msgspec.Struct):
    """The requests of one compaction attempt, with their retries."""

    id: str
    prompt_id: str | None
    started_at: float
    ended_at: float = 0.0
    is_failed: bool = False
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None


class SummaryCallLog(msgspec.Struct):
    position: Position | None = None
    calls: list[SummaryCall] = []
    prompt_id: str | None = None
    requested_at: float = 0.0

    def read_new_calls(self, transcript_path: str) -> None:
        path = os.path.join(transcript_path.removesuffix(".jsonl"), "subagents", "model-calls", "calls.jsonl.record")
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            return
        with open_jsonl(path, self.position) as reader:
            if not reader.is_resumed:
                self.calls = []
            for line in reader.read_lines():
                if record := decode_record(RECORD_DECODER, line.content):
                    self._add_record(record)
            self.position = reader.get_position()

    def complete_compactions(self, recorded: list[Compaction]) -> list[Compaction]:
        """Return `recorded` with the usage of each call, and with the failures that the transcript omits."""
        compactions = {compaction.id: compaction for compaction in recorded}
        unmatched = sorted(recorded, key=lambda compaction: -compaction.timestamp)
        line = 1
        for call in self.calls:
            while unmatched and unmatched[-1].timestamp < call.ended_at:
                line = unmatched.pop().line
            is_near = unmatched and unmatched[-1].timestamp - call.ended_at < MAX_GAP_SECONDS
            if is_near and unmatched[-1].is_failed == call.is_failed:
                compaction = unmatched.pop()
                line = compaction.line
            elif call.is_failed:
                compaction = Compaction(id=call.id, line=line, timestamp=call.ended_at, is_failed=True)
            else:
                continue
            compactions[compaction.id] = msgspec.structs.replace(
                compaction,
                duration_seconds=compaction.duration_seconds or call.ended_at - call.started_at,
                input_tokens=call.input_tokens,
                cached_tokens=call.cached_tokens,
                output_tokens=call.output_tokens,
            )
        return sorted(compactions.values(), key=lambda compaction: compaction.timestamp)

    def _add_record(self, record: Record) -> None:
        self.prompt_id = record.prompt_id or self.prompt_id
        if not record.attachment or bytes(record.attachment.source) != b'"compact"':
            return
        timestamp, result = parse_timestamp(record.timestamp), record.attachment.came
        if result is None:
            self.requested_at = timestamp
            return
        if result.is_aborted:
            return
        call = self.calls[-1] if self.calls else None
        is_retry = call and call.is_failed and self.requested_at - call.ended_at < MAX_GAP_SECONDS
        if not (call and is_retry and call.prompt_id == self.prompt_id):
            call = SummaryCall(record.uuid or str(timestamp), self.prompt_id, self.requested_at or timestamp)
            self.calls.append(call)
        call.ended_at, call.is_failed = timestamp, result.is_answered is False
        if usage := result.usage:
            call.input_tokens, call.output_tokens = usage.uncached_tokens, usage.output_tokens or 0
            call.cached_tokens = usage.cache_read_input_tokens or 0
