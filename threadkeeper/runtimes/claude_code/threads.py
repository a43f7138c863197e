"""Lists Claude Code's transcripts and reads their headers."""

import os
import re
from collections.abc import Iterator

from threadkeeper.core.injected_text import START_MARKER
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.core.threads import Thread, ThreadEvent, ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.runtimes.claude_code.hook_protocol import INTERACTIVE_ENTRYPOINTS
from threadkeeper.runtimes.claude_code.locations import get_projects_directory
from threadkeeper.runtimes.claude_code.records import RECORD_DECODER, Record, list_texts
from threadkeeper.runtimes.claude_code.thread_statistics import scan_statistics
from threadkeeper.runtimes.shared.transcripts.jsonl import build_file_source, parse_timestamp, read_first_records

RUNTIME = "claude-code"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def get_storage_directories() -> list[str]:
    return [get_projects_directory()]


def list_sources() -> Iterator[ThreadSource]:
    root = get_projects_directory()
    for directory, subdirectories, names in os.walk(root, followlinks=True):
        # The layout is `<project>/<thread>.jsonl` and `<project>/<thread>/subagents/**/agent-<id>.jsonl`.
        depth = directory.count(os.sep) - root.count(os.sep)
        if depth == 2:
            subdirectories[:] = [name for name in subdirectories if name == "subagents"]
        for name in names:
            is_transcript = name.endswith(".jsonl") and (depth == 1 or (depth > 2 and name.startswith("agent-")))
            if is_transcript and (source := build_file_source(RUNTIME, os.path.join(directory, name))):
                yield source


def read_header(source: ThreadSource) -> ThreadHeader | None:
    started_at, was_queued = 0.0, False
    for record in read_first_records(source.path, RECORD_DECODER):
        started_at = started_at or parse_timestamp(record.timestamp)
        was_queued |= record.type == "queue-operation"
        if record.cwd:
            name = os.path.basename(source.path).removesuffix(".jsonl")
            is_named_by_id = re.fullmatch(_UUID, name) or record.is_sidechain
            return ThreadHeader(
                thread_id=name if is_named_by_id else record.session_id or name,
                launch_directory=record.cwd,
                principal=LOCAL_PRINCIPAL if _is_interactive(record, was_queued) else UNKNOWN_PRINCIPAL,
                started_at=started_at,
                parent_id=(record.session_id or "") if record.is_sidechain else None,
                is_fork=bool(record.forked_from),
            )
    return None


def read_statistics(source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
    return scan_statistics(source.path, previous)


def read_events(source: ThreadSource, cursor: bytes) -> Iterator[ThreadEvent]:
    from threadkeeper.runtimes.claude_code.thread_events import TranscriptParser
    from threadkeeper.runtimes.shared.transcripts.event_stream import stream_events

    return stream_events(source, cursor, TranscriptParser)


def resolve_compaction_threshold(thread: Thread) -> int | None:
    from threadkeeper.runtimes.claude_code.compaction_threshold import compute_compaction_threshold

    return compute_compaction_threshold(thread)


def _is_interactive(first_record: Record, was_queued: bool) -> bool:
    texts = list_texts(first_record.message.content) if first_record.message else []
    # A seed that rotation wrote claims to be interactive, whoever its user is.
    if texts and texts[0].lstrip().startswith(START_MARKER):
        return False
    if first_record.entrypoint:
        return first_record.entrypoint in INTERACTIVE_ENTRYPOINTS
    # Versions without `entrypoint` put the first prompt of a headless run through their queue.
    return not was_queued and first_record.prompt_source != "sdk"
