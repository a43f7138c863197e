"""Lists Codex's rollout files and reads their headers."""

import os
import re
from collections.abc import Iterator

from threadkeeper.core.threads import Thread, ThreadEvent, ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.runtimes.codex.hook_protocol import get_client_principal
from threadkeeper.runtimes.codex.locations import get_codex_home
from threadkeeper.runtimes.codex.records import RECORD_DECODER, Payload, Record
from threadkeeper.runtimes.codex.thread_statistics import scan_statistics
from threadkeeper.runtimes.shared.transcripts.jsonl import (
    COMPRESSED_SUFFIX,
    build_file_source,
    parse_timestamp,
    read_first_records,
)

RUNTIME = "codex"
ARCHIVE_DIRECTORY_NAME = "archived_sessions"
_MAX_HEADER_LINE_COUNT = 20
_FILE_NAME = r"rollout-[\dT-]{19}-([0-9a-f-]{36})"


def get_storage_directories() -> list[str]:
    return [os.path.join(get_codex_home(), name) for name in ("sessions", ARCHIVE_DIRECTORY_NAME)]


def list_sources() -> Iterator[ThreadSource]:
    for root in get_storage_directories():
        for directory, _, names in os.walk(root, followlinks=True):
            # While Codex restores a compressed rollout, both files exist.
            for name in set(names) - {name + COMPRESSED_SUFFIX for name in names}:
                is_rollout = name.removesuffix(COMPRESSED_SUFFIX).endswith(".jsonl")
                if is_rollout and (source := build_file_source(RUNTIME, os.path.join(directory, name))):
                    yield source


def read_header(source: ThreadSource) -> ThreadHeader | None:
    records = read_first_records(source.path, RECORD_DECODER, _MAX_HEADER_LINE_COUNT)
    for record in records:
        if record.type == "session_meta" and record.payload and record.payload.id:
            return _build_header(record.payload, record.payload.id, parse_timestamp(record.timestamp))
        if record.is_bare_header and record.id:
            directory, started_at = _find_environment_directory(records), parse_timestamp(record.timestamp)
            return ThreadHeader(thread_id=record.id, launch_directory=directory, started_at=started_at)
        # The first line is damaged, so the file's name must supply the ID.
        if record.type == "turn_context" and record.payload and (name := re.search(_FILE_NAME, source.path)):
            return _build_header(record.payload, name[1], parse_timestamp(record.timestamp))
    return None


def read_statistics(source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
    statistics = scan_statistics(source.path, previous)
    statistics.is_superseded = os.path.basename(os.path.dirname(source.path)) == ARCHIVE_DIRECTORY_NAME
    return statistics


def read_events(source: ThreadSource, cursor: bytes) -> Iterator[ThreadEvent]:
    from threadkeeper.runtimes.codex.thread_events import RolloutParser
    from threadkeeper.runtimes.shared.transcripts.event_stream import stream_events

    return stream_events(source, cursor, RolloutParser)


def resolve_compaction_threshold(thread: Thread) -> int | None:
    from threadkeeper.runtimes.codex.settings_layers import get_trust_level, read_active_layers
    from threadkeeper.runtimes.protocol import build_thread_load_context
    from threadkeeper.runtimes.shared.settings.files import get_strongest_value

    context = build_thread_load_context(thread)
    layers = read_active_layers(context, get_trust_level(context))
    configured = get_strongest_value(layers, ("model_auto_compact_token_limit",), 0)
    return min((limit for limit in (configured, thread.compaction_threshold) if limit and limit > 0), default=None)


def _build_header(metadata: Payload, thread_id: str, started_at: float) -> ThreadHeader:
    base = metadata.history_base
    return ThreadHeader(
        thread_id=thread_id,
        launch_directory=metadata.cwd or "",
        principal=get_client_principal(metadata.source, metadata.originator),
        started_at=started_at,
        parent_id=_find_parent_id(metadata),
        is_fork=bool(metadata.forked_from_id),
        history_offset=base.end_ordinal_exclusive if base else None,
    )


def _find_parent_id(metadata: Payload) -> str | None:
    """Return None for a user's thread, and an empty string for a subagent whose parent is not recorded."""
    if not (isinstance(metadata.source, dict) and "subagent" in metadata.source):
        return metadata.parent_thread_id
    spawn = re.search(rb'"parent_thread_id"\s*:\s*"([\w-]+)"', bytes(metadata.source["subagent"]))
    return metadata.parent_thread_id or (spawn[1].decode() if spawn else "")


def _find_environment_directory(records: Iterator[Record]) -> str:
    for text in (text for record in records for text in record.list_texts()):
        pattern = r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)"
        if match := re.match(pattern, text):
            return match[1].strip()
    return ""
