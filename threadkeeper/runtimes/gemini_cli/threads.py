"""Lists Gemini CLI's transcripts. The readers are imported on use."""

import os
from collections.abc import Iterator

from threadkeeper.core.threads import Thread, ThreadEvent, ThreadHeader, ThreadSource, ThreadStatistics
from threadkeeper.runtimes.gemini_cli.locations import get_projects_directory
from threadkeeper.runtimes.shared.transcripts.jsonl import build_file_source

RUNTIME = "gemini-cli"
CONTEXT_WINDOW = 1_048_576
GEMMA_CONTEXT_WINDOW = 256_000
DEFAULT_COMPRESSION_RATIO = 0.5


def get_storage_directories() -> list[str]:
    return [get_projects_directory()]


def list_sources() -> Iterator[ThreadSource]:
    root = get_projects_directory()
    for name in os.listdir(root) if os.path.isdir(root) else ():
        yield from list_project_sources(os.path.join(root, name))


def list_project_sources(project_directory: str) -> Iterator[ThreadSource]:
    """The layout is `chats/session-*.jsonl` and, for subagents, `chats/<parent>/<id>.jsonl`."""
    for directory, _, names in os.walk(os.path.join(project_directory, "chats")):
        log_names = {name for name in names if name.endswith(".jsonl")}
        # Resuming a `.json` thread migrates it to a `.jsonl` file of the same name.
        document_names = (name for name in names if name.endswith(".json") and f"{name}l" not in log_names)
        for name in (*sorted(log_names), *(name for name in document_names if name.startswith("session-"))):
            if source := build_file_source(RUNTIME, os.path.join(directory, name)):
                yield source


def read_header(source: ThreadSource) -> ThreadHeader | None:
    from threadkeeper.runtimes.gemini_cli.headers import read_thread_header

    return read_thread_header(source.path)


def read_statistics(source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics:
    if source.path.endswith(".json"):
        from threadkeeper.runtimes.gemini_cli.documents import read_document_statistics

        return read_document_statistics(source)
    from threadkeeper.runtimes.gemini_cli.thread_statistics import scan_statistics

    return scan_statistics(source.path, previous)


def read_events(source: ThreadSource, cursor: bytes) -> Iterator[ThreadEvent]:
    if source.path.endswith(".json"):
        from threadkeeper.runtimes.gemini_cli.documents import read_document_events

        return read_document_events(source)
    from threadkeeper.runtimes.gemini_cli.thread_events import TranscriptParser
    from threadkeeper.runtimes.shared.transcripts.event_stream import stream_events

    return stream_events(source, cursor, TranscriptParser)


def resolve_compaction_threshold(thread: Thread) -> int | None:
    from threadkeeper.runtimes.gemini_cli.settings_layers import list_settings_sources
    from threadkeeper.runtimes.protocol import build_thread_load_context
    from threadkeeper.runtimes.shared.settings.files import get_strongest_value, parse_json5, read_layers

    context = build_thread_load_context(thread)
    layers = read_layers(context.files, list_settings_sources(context), parse_json5)
    ratio = get_strongest_value(layers, ("model", "compressionThreshold"), DEFAULT_COMPRESSION_RATIO)
    window = GEMMA_CONTEXT_WINDOW if (thread.model or "").startswith("gemma-4") else CONTEXT_WINDOW
    return int(window * (ratio if 0 < ratio <= 1 else DEFAULT_COMPRESSION_RATIO))
