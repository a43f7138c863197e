"""Scans a JSON Lines file of session entries for its compactions and context size, decoding only a few lines."""

from collections.abc import Iterable

import msgspec

from threadkeeper.core.threads import Compaction, ThreadStatistics
from threadkeeper.runtimes.shared.transcripts.entries import ENTRY_DECODER, Entry, build_compaction
from threadkeeper.runtimes.shared.transcripts.jsonl import Position, decode_record, open_jsonl

_COMPACTION_MARKER = b'"compaction"'
_USAGE_MARKER = b'"usage"'


class EntryFigures(msgspec.Struct):
    context_tokens: int = 0
    initial_context_tokens: int = 0
    model: str | None = None
    compactions: list[Compaction] = []

    def add_first_entries(self, entries: Iterable[Entry]) -> None:
        """Take the initial context size from the first reply in `entries`, unless it is known."""
        if not self.initial_context_tokens:
            self.initial_context_tokens = next((entry.context_tokens for entry in entries if entry.context_tokens), 0)

    def add_last_entries(self, newest_first: Iterable[Entry]) -> None:
        """Take the model from the last reply, and the context size too unless a compaction follows that reply."""
        is_compacted = False
        for entry in newest_first:
            if entry.type == "compaction" and not is_compacted:
                is_compacted, self.context_tokens = True, entry.tokens_after or 0
            elif entry.message and entry.context_tokens:
                self.model = entry.message.model
                self.context_tokens = self.context_tokens if is_compacted else entry.context_tokens
                return

    def build_statistics(self, size_bytes: int, state: object) -> ThreadStatistics:
        cursor = msgspec.msgpack.encode(state)
        return ThreadStatistics(size_bytes=size_bytes, cursor=cursor, **msgspec.structs.asdict(self))


def scan_entry_file(path: str, previous: ThreadStatistics | None) -> ThreadStatistics:
    """Implement `read_statistics`."""
    position, figures = (
        msgspec.msgpack.decode(previous.cursor, type=tuple[Position, EntryFigures]) if previous else (None, None)
    )
    with open_jsonl(path, position) as reader:
        if figures is None or not reader.is_resumed:
            figures = EntryFigures()
        for block in reader.read_blocks():
            figures.add_first_entries(decode_entries(line.content for line in block.find_lines(_USAGE_MARKER)))
            for line in block.find_lines(_COMPACTION_MARKER) if block.has_marker(_COMPACTION_MARKER) else ():
                if (entry := decode_record(ENTRY_DECODER, line.content)) and entry.type == "compaction":
                    figures.compactions.append(build_compaction(entry, line.number))
        figures.add_last_entries(decode_entries(reader.find_contents_backward(_USAGE_MARKER, _COMPACTION_MARKER)))
        return figures.build_statistics(reader.size_bytes, (reader.get_position(), figures))


def decode_entries(contents: Iterable[bytes]) -> Iterable[Entry]:
    return filter(None, (decode_record(ENTRY_DECODER, content) for content in contents))
