"""Reads what the start of a Gemini CLI transcript says, and whether a person typed its first prompt."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from threadkeeper.core.file_signatures import get_file_signature
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.core.threads import ThreadHeader
from threadkeeper.runtimes.gemini_cli.locations import get_prompt_log_path
from threadkeeper.runtimes.gemini_cli.projects import read_launch_directory
from threadkeeper.runtimes.gemini_cli.prompts import extract_typed_text
from threadkeeper.runtimes.gemini_cli.records import RECORD_DECODER, Record
from threadkeeper.runtimes.shared.transcripts.jsonl import decode_record, parse_timestamp, read_first_records


class _LogEntry(msgspec.Struct, rename="camel"):
    session_id: str = ""
    timestamp: str = ""


_LOG_DECODER = msgspec.json.Decoder(list[_LogEntry])


def read_thread_header(path: str) -> ThreadHeader | None:
    """Return None without a message. A resume briefly creates such a file, with the ID of the real transcript."""
    records = _read_records(path)
    header = next(records, Record())
    first_message = next(filter(_is_conversation, records), None)
    if not (header.session_id and first_message):
        return None
    is_interactive = _was_logged(path, header.session_id, parse_timestamp(first_message.timestamp))
    return ThreadHeader(
        thread_id=header.session_id,
        launch_directory=read_launch_directory(path),
        principal=LOCAL_PRINCIPAL if is_interactive else UNKNOWN_PRINCIPAL,
        started_at=parse_timestamp(header.start_time),
        parent_id=os.path.basename(os.path.dirname(path)) if header.kind == "subagent" else None,
    )


def _read_records(path: str) -> Iterator[Record]:
    if not path.endswith(".json"):
        return read_first_records(path, RECORD_DECODER)
    from threadkeeper.runtimes.gemini_cli.documents import read_document

    document, _ = read_document(path)
    return iter([document, *(document.messages or ())])


def _is_conversation(record: Record) -> bool:
    return record.is_resumable or (record.type == "user" and bool(extract_typed_text(record.text)))


def _was_logged(transcript_path: str, thread_id: str, first_message_time: float) -> bool:
    """A prompt is logged before it is sent. A later entry means that a headless thread was opened afterwards."""
    path = get_prompt_log_path(transcript_path)
    return _read_first_log_times(path, get_file_signature(path)).get(thread_id, float("inf")) <= first_message_time


@functools.lru_cache(maxsize=4)
def _read_first_log_times(path: str, _signature: str) -> dict[str, float]:
    try:
        entries = decode_record(_LOG_DECODER, Path(path).read_bytes()) or []
    except OSError:
        return {}
    timestamps = {entry.session_id: entry.timestamp for entry in reversed(entries)}
    return {thread_id: parse_timestamp(timestamp) for thread_id, timestamp in timestamps.items()}
