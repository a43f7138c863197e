"""Recognizes a compression, which has no record type.

Gemini CLI restarts its chat with `$set.sessionId`, as it does on resume, and then appends the new history: possibly the
session context, the summary as a user message, an acknowledgement, and the kept messages under new IDs. A prompt is
always followed by `$set.lastUpdated`, so a user message that a reply follows directly is the summary.
"""

import msgspec

from threadkeeper.core.threads import Compaction
from threadkeeper.runtimes.gemini_cli.records import SUMMARY_TAG, Record
from threadkeeper.runtimes.shared.transcripts.jsonl import parse_timestamp


class CompressionDetector(msgspec.Struct):
    is_restarted: bool = False
    """Only the session context has followed `$set.sessionId`."""
    candidate: Compaction | None = None
    """The previous record was the first user message after a restart."""

    def add_record(self, record: Record, line: int) -> Compaction | None:
        """Return the compression that `record` confirms."""
        candidate, was_restarted = self.candidate, self.is_restarted
        self.candidate, self.is_restarted = None, bool(record.update and record.update.session_id)
        if was_restarted and record.type == "user":
            if record.is_session_context:
                self.is_restarted = True
            else:
                self.candidate = build_compaction(record, line)
        return candidate if record.type == "gemini" and record.model is None else None


def build_compaction(summary: Record, line: int) -> Compaction:
    return Compaction(id=summary.id or str(line), line=line, timestamp=parse_timestamp(summary.timestamp))


def find_replaced_summary(record: Record) -> Record | None:
    """Return the summary in `$set.messages`, with which earlier versions replace the whole history."""
    messages = record.update.messages or [] if record.update else []
    return next((message for message in messages[:2] if message.type == "user" and SUMMARY_TAG in message.text), None)
