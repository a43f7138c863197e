"""Reads the threads that earlier versions of Gemini CLI stored as one JSON document, which they rewrote each turn."""

from collections.abc import Iterator

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.text_files import read_file_bytes
from threadkeeper.core.threads import (
    MESSAGES,
    Checkpoint,
    ContentProfile,
    Restart,
    ThreadEvent,
    ThreadSource,
    ThreadStatistics,
)
from threadkeeper.runtimes.gemini_cli.records import RECORD_DECODER, Record
from threadkeeper.runtimes.gemini_cli.thread_statistics import ScanState
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record

MAX_DOCUMENT_BYTES = 256 * 1024 * 1024


def read_document(path: str) -> tuple[Record, bytes]:
    """Return the thread in `path`, and the file's content."""
    content = read_file_bytes(path, MAX_DOCUMENT_BYTES) or b""
    document = decode_record(RECORD_DECODER, content)
    if document is None or document.messages is None:
        raise UnreadableFileError(path, "not a Gemini CLI thread in UTF-8 JSON; restore the file or move it away")
    return document, content


def read_document_statistics(source: ThreadSource) -> ThreadStatistics:
    messages, state = read_document(source.path)[0].messages or [], ScanState()
    state.add_first_reply(messages)
    state.add_last_reply(reversed(messages))
    return state.build_statistics(source.size_bytes)


def read_document_events(source: ThreadSource) -> Iterator[ThreadEvent]:
    """A message's line is that of its ID."""
    from threadkeeper.runtimes.gemini_cli.thread_events import ParserState, TranscriptParser

    (document, content), parser = read_document(source.path), TranscriptParser(source, ParserState())
    profile, line, offset = ContentProfile(), 1, 0
    category = MESSAGES
    yield Restart()
    for message in document.messages or ():
        next_offset = max(content.find(f'"{message.id}"'.encode(errors="replace"), offset), offset)
        profile.add_bytes(category, next_offset - offset)
        line, offset = line + content.count(b"\n", offset, next_offset), next_offset
        category = parser.classify_record(message) or MESSAGES
        yield from parser.parse_record(message, line)
    profile.add_bytes(category, len(content) - offset)
    yield Checkpoint(source.signature.encode(), profile)
