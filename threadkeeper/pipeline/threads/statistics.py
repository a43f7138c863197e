"""Brings the cached statistics of threads up to date."""

from collections.abc import Sequence

from msgspec.structs import replace

from threadkeeper.core.formatting import Text
from threadkeeper.core.threads import Thread, ThreadSource, ThreadStatistics
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.sources import READ_ERRORS, report_unreadable_source
from threadkeeper.runtimes.registry import load_threads_module

STORE_INTERVAL_BYTES = 200_000_000
"""How much reading an interrupted run can lose."""
_MAX_UNSTORED_COUNT = 1000


def add_statistics(context: Context, threads: Sequence[Thread]) -> None:
    """Set the size, context and compactions of `threads`. After the deadline, a thread keeps its last known figures."""
    cache, unstored = context.index.sources, []
    total_bytes = sum(source.size_bytes for thread in threads for source in thread.own_sources)
    completed_bytes = stored_bytes = 0
    for thread in threads:
        own_count = len(thread.own_sources)
        for index, source in enumerate(thread.sources):
            if index >= own_count and source.size_bytes:  # Of a subagent, only the size matters.
                continue
            statistics, is_current = cache.get_statistics(source)
            if not is_current:
                context.progress.update_progress(Text("Scanning threads", "正在扫描线程"), completed_bytes, total_bytes)
                if scanned := _scan_source(context, source, statistics):
                    unstored.append((source, scanned))
                statistics = scanned or replace(statistics or ThreadStatistics(), size_bytes=source.size_bytes)
            if statistics and index >= own_count:
                thread.subagent_bytes += statistics.size_bytes
            elif statistics:
                _merge_statistics(thread, source, statistics)
            completed_bytes += source.size_bytes
        if completed_bytes - stored_bytes >= STORE_INTERVAL_BYTES or len(unstored) >= _MAX_UNSTORED_COUNT:
            cache.store_statistics(unstored)
            unstored, stored_bytes = [], completed_bytes
    cache.store_statistics(unstored)
    context.progress.close()
    _remove_copied_compactions(threads)


def resolve_compaction_thresholds(context: Context, threads: Sequence[Thread]) -> None:
    """Settings change without any transcript changing, so their effect is not cached."""
    for thread in threads:
        if thread.is_current(context.now) and thread.context_tokens:
            thread.compaction_threshold = load_threads_module(thread.runtime).resolve_compaction_threshold(thread)


def _scan_source(context: Context, source: ThreadSource, previous: ThreadStatistics | None) -> ThreadStatistics | None:
    if context.is_past_deadline():
        context.has_pending_work = True
        return None
    try:
        return load_threads_module(source.runtime).read_statistics(source, previous)
    except READ_ERRORS as error:
        report_unreadable_source(context, source.path, error)
        return None


def _merge_statistics(thread: Thread, source: ThreadSource, statistics: ThreadStatistics) -> None:
    thread.size_bytes += statistics.size_bytes
    thread.context_tokens = statistics.context_tokens or thread.context_tokens
    thread.initial_context_tokens = thread.initial_context_tokens or statistics.initial_context_tokens
    thread.compaction_threshold = statistics.compaction_threshold or thread.compaction_threshold
    thread.model = statistics.model or thread.model
    thread.compactions += [replace(compaction, path=source.path) for compaction in statistics.compactions]
    thread.is_rotated = statistics.is_superseded


def _remove_copied_compactions(threads: Sequence[Thread]) -> None:
    """Leave each compaction with the thread in which it happened, and remove it from that thread's forks."""
    seen_keys: set[tuple[str, bool, str]] = set()
    for thread in sorted((thread for thread in threads if thread.compactions), key=lambda thread: thread.origin_rank):
        keyed = {(thread.project, thread.is_trusted, item.id): item for item in thread.compactions}
        thread.compactions = [item for key, item in keyed.items() if key not in seen_keys]
        seen_keys.update(keyed)
