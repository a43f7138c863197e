"""Turns the lines of a JSON Lines transcript into events, with checkpoints and a content profile."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import msgspec

from threadkeeper.core.threads import (
    BOOKKEEPING,
    IMAGES,
    MESSAGES,
    Checkpoint,
    ContentProfile,
    Message,
    Restart,
    ThreadEvent,
    ThreadSource,
)
from threadkeeper.runtimes.shared.transcripts.jsonl import (
    JsonlReader,
    Line,
    Position,
    decode_record,
    is_json_object,
    open_jsonl,
)
from threadkeeper.runtimes.shared.transcripts.long_lines import BASE64_VALUE
from threadkeeper.runtimes.shared.transcripts.partial_records import decode_partial_record

CHECKPOINT_BYTES = 8_000_000
MIN_IMAGE_LINE_BYTES = 8000
_BASE64_SAMPLE = re.compile(rb"[A-Za-z0-9+/]{200}")


class _Cursor(msgspec.Struct, array_like=True):
    position: Position
    profile: ContentProfile
    state: msgspec.Raw


class EventParser[Record, State](ABC):
    """Interprets one format. Everything that it remembers between records is in `state`, which the index stores."""

    decoder: ClassVar[msgspec.json.Decoder[Any]]
    state_type: ClassVar[type]
    """A Struct whose fields all have defaults. It must not hold unredacted text."""
    auxiliary_fields: ClassVar[frozenset[str]]
    """The JSON keys that decide neither a message's text nor its author. An invalid value below one is ignored."""

    def __init__(self, source: ThreadSource, state: State) -> None:
        self.source = source
        self.state = state

    @abstractmethod
    def classify_record(self, record: Record) -> str | None:
        """Return the record's category in the content profile, or None if its type is unknown."""

    @abstractmethod
    def parse_record(self, record: Record, line: int) -> Iterator[ThreadEvent]: ...


def stream_events(
    source: ThreadSource, cursor: bytes, parser_type: type[EventParser[Any, Any]]
) -> Iterator[ThreadEvent]:
    """Implement `read_events` for a JSON Lines file."""
    previous = msgspec.msgpack.decode(cursor, type=_Cursor) if cursor else None
    state: object
    with open_jsonl(source.path, previous.position if previous else None) as reader:
        if previous and reader.is_resumed:
            profile, state = previous.profile, msgspec.msgpack.decode(previous.state, type=parser_type.state_type)
        else:
            profile, state = ContentProfile(), parser_type.state_type()
            if previous:
                yield Restart()
        parser, checkpoint_offset = parser_type(source, state), reader.offset
        for block in reader.read_blocks():
            for line in block.split_lines():
                if (record := decode_line(parser, line, profile)) is not None:
                    for event in parser.parse_record(record, line.number):
                        if isinstance(event, Message):
                            profile.add_growth_sample(event.timestamp)
                        yield event
            if reader.offset - checkpoint_offset >= CHECKPOINT_BYTES:
                checkpoint_offset = reader.offset
                yield _build_checkpoint(reader, profile, state)
        yield _build_checkpoint(reader, profile, state)


def decode_line[Record](parser: EventParser[Record, Any], line: Line, profile: ContentProfile) -> Record | None:
    """Return the record of `line`, and add the line to `profile`."""
    if line.size_bytes > profile.largest_line_bytes:
        profile.largest_line, profile.largest_line_bytes = line.number, line.size_bytes
    record: Record | None = decode_record(parser.decoder, line.content)
    is_invalid_message = False
    if record is None:
        record, is_invalid_message = _recover_record(parser, line.content)
    category = None if record is None else parser.classify_record(record)
    if category is None:
        if not line.content:
            profile.oversized_line_count += 1
        elif is_invalid_message:
            profile.invalid_line_count += 1
        elif record is not None or is_json_object(line.content):
            profile.unknown_record_count += 1
        elif line.content.strip():
            profile.invalid_line_count += 1
    if image_bytes := _count_image_bytes(line):
        profile.add_bytes(IMAGES, image_bytes)
    profile.add_bytes(category or BOOKKEEPING, line.size_bytes - image_bytes)
    return record


def _recover_record[Record](parser: EventParser[Record, Any], content: bytes) -> tuple[Record | None, bool]:
    """Return the record if only auxiliary fields are invalid. Otherwise return None, and whether it is a message."""
    partial = decode_partial_record(parser.decoder, content)
    if partial is None:
        return None, False
    if any(parser.auxiliary_fields.isdisjoint(keys) for keys in partial.removed_fields):
        return None, parser.classify_record(partial.record) == MESSAGES
    return partial.record, False


def _count_image_bytes(line: Line) -> int:
    content = line.content
    if line.size_bytes < MIN_IMAGE_LINE_BYTES:
        return 0
    # Searching every long line for a media type would double the time of indexing, so a few samples decide first.
    samples = (_BASE64_SAMPLE.match(content, len(content) * tenths // 10) for tenths in (2, 4, 6, 8))
    if not ((line.removed_base64_bytes or any(samples)) and b"image/" in content):
        return 0
    starts = (match.start() + 1 for match in re.finditer(b'"' + BASE64_VALUE, content))
    return line.removed_base64_bytes + sum(max(content.find(b'"', start) - start, 0) for start in starts)


def _build_checkpoint(reader: JsonlReader, profile: ContentProfile, state: object) -> Checkpoint:
    cursor = _Cursor(reader.get_position(), profile, msgspec.Raw(msgspec.msgpack.encode(state)))
    # The cursor does not count an incomplete last line, because its writer may still finish it.
    reported_profile = profile.copy_profile()
    reported_profile.invalid_line_count += reader.has_incomplete_line
    return Checkpoint(msgspec.msgpack.encode(cursor), reported_profile)
