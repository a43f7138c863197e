"""Lists pi's transcripts and reads their headers. The readers are imported on use."""

import os
from collections.abc import Iterator

from threadkeeper.core.threads import Thread, ThreadEvent, ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.runtimes.pi.locations import get_default_sessions_root
from threadkeeper.runtimes.pi.session_directories import get_configured_directory
from threadkeeper.runtimes.shared.transcripts.jsonl import build_file_source, parse_timestamp, read_first_records

RUNTIME = "pi"


def get_storage_directories() -> list[str]:
    root, configured = get_default_sessions_root(), os.path.normpath(get_configured_directory())
    return [root, configured] if os.path.isabs(configured) and configured != root else [root]


def list_sources() -> Iterator[ThreadSource]:
    default_root, *configured = get_storage_directories()
    names = os.listdir(default_root) if os.path.isdir(default_root) else []
    for directory in dict.fromkeys([default_root, *(os.path.join(default_root, name) for name in names), *configured]):
        yield from list_directory_sources(directory)


def list_directory_sources(directory: str) -> Iterator[ThreadSource]:
    for name in next(os.walk(directory), ("", [], []))[2]:
        if name.endswith(".jsonl") and (source := build_file_source(RUNTIME, os.path.join(directory, name))):
            yield source


def read_header(source: ThreadSource) -> ThreadHeader | None:
    """A transcript does not show whether a person started it, so the extension reports that."""
    from threadkeeper.runtimes.shared.transcripts.entries import ENTRY_DECODER

    header = next(read_first_records(source.path, ENTRY_DECODER), None)
    if header is None or header.type != "session" or not header.id:
        return None
    return ThreadHeader(
        thread_id=header.id,
        launch_directory=header.cwd,
        started_at=parse_timestamp(header.timestamp),
        is_fork=header.parent_session is not None,
    )


def read_statistics(source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
    from threadkeeper.runtimes.shared.transcripts.entry_statistics import scan_entry_file

    return scan_entry_file(source.path, previous)


def read_events(source: ThreadSource, cursor: bytes) -> Iterator[ThreadEvent]:
    from threadkeeper.runtimes.pi.thread_events import TranscriptParser
    from threadkeeper.runtimes.shared.transcripts.event_stream import stream_events

    return stream_events(source, cursor, TranscriptParser)


def resolve_compaction_threshold(thread: Thread) -> int | None:
    from threadkeeper.runtimes.pi.compaction_threshold import compute_compaction_threshold

    return compute_compaction_threshold(thread)
