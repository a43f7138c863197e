"""Lists OpenClaw's threads in both storage generations. The readers are imported only if an agent exists."""

import os
from collections.abc import Iterator

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.threads import Thread, ThreadEvent, ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.runtimes.openclaw import locations


def get_storage_directories() -> list[str]:
    return [locations.get_agents_directory()]


def list_sources() -> Iterator[ThreadSource]:
    """An unreadable database raises its error last, so that it hides no other agent's threads."""
    errors = []
    for directory in locations.list_agent_directories():
        from threadkeeper.runtimes.openclaw.session_database import list_database_sources
        from threadkeeper.runtimes.openclaw.session_files import list_file_sources

        session_ids: set[str] = set()
        if os.path.isfile(path := locations.get_database_path(directory)):
            try:
                sources, session_ids = list_database_sources(path)
                yield from sources
            except UnreadableFileError as error:
                errors.append(error)
        yield from list_file_sources(locations.get_sessions_directory(directory), session_ids)
    if errors:
        raise errors[0]


def read_header(source: ThreadSource) -> ThreadHeader | None:
    from threadkeeper.runtimes.openclaw.session_database import read_database_header
    from threadkeeper.runtimes.openclaw.session_files import read_file_header

    return read_database_header(source) if source.row_key else read_file_header(source)


def read_statistics(source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
    from threadkeeper.runtimes.openclaw.session_database import read_database_statistics
    from threadkeeper.runtimes.openclaw.session_files import read_file_statistics

    return read_database_statistics(source, previous) if source.row_key else read_file_statistics(source, previous)


def read_events(source: ThreadSource, cursor: bytes) -> Iterator[ThreadEvent]:
    from threadkeeper.runtimes.openclaw.thread_events import TranscriptParser, stream_row_events
    from threadkeeper.runtimes.shared.transcripts.event_stream import stream_events

    return stream_row_events(source, cursor) if source.row_key else stream_events(source, cursor, TranscriptParser)


def resolve_compaction_threshold(thread: Thread) -> int | None:
    """OpenClaw stores the threshold that its settings give with each session."""
    return thread.compaction_threshold
