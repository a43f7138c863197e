"""Reads the new events of threads into the index."""

import itertools
from collections.abc import Sequence

from threadkeeper.core.formatting import Text, format_count
from threadkeeper.core.threads import Checkpoint, ContentProfile, SkippedCounts, Thread, ThreadSource
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.sources import READ_ERRORS, report_unreadable_source
from threadkeeper.runtimes.registry import load_threads_module

_DESCRIPTION = Text("Indexing messages", "正在索引消息")


def index_messages(context: Context, threads: Sequence[Thread]) -> None:
    """Index `threads` in order until the deadline, and set their profiles. Subagents have no authored messages."""
    total_bytes = sum(source.size_bytes for thread in threads for source in thread.own_sources)
    completed_bytes = 0
    for thread in threads:
        thread.profile = ContentProfile()
        for source in thread.own_sources:
            profile, is_current = context.index.get_profile(source)
            if not is_current:
                _index_source(context, source, completed_bytes, total_bytes)
                profile, _ = context.index.get_profile(source)
            if not is_current or thread.is_current(context.now):
                _report_skipped_lines(context, source, profile)
            _merge_profile(thread, source, profile)
            completed_bytes += source.size_bytes
        _abandon_reverted_lines(context, thread)
    context.progress.close()


def count_skipped_records(context: Context, threads: Sequence[Thread]) -> list[SkippedCounts | None]:
    """Return the counts of each of `threads` as of its last indexing, or None if it was never indexed."""
    counts_by_source = context.index.get_skipped_counts()
    totals: list[SkippedCounts | None] = []
    for thread in threads:
        keys, total = counts_by_source.keys() & [source.key for source in thread.own_sources], SkippedCounts()
        for key in keys:
            total.add_counts(counts_by_source[key])
        totals.append(total if keys else None)
    return totals


def _index_source(context: Context, source: ThreadSource, completed_bytes: int, total_bytes: int) -> None:
    try:
        while not context.is_past_deadline():
            if _read_source(context, source, completed_bytes, total_bytes):
                return
        context.has_pending_work = True
    except READ_ERRORS as error:
        report_unreadable_source(context, source.path, error)


def _read_source(context: Context, source: ThreadSource, completed_bytes: int, total_bytes: int) -> bool:
    """Store the new events. Return False if the deadline passed, or another process got ahead, before the end."""
    from threadkeeper.storage.index.event_writer import EventWriter

    writer = EventWriter(context.index.connection, source, context.memory_state.get_erased_keys())
    events = load_threads_module(source.runtime).read_events(source, writer.cursor)
    for event, next_event in itertools.pairwise(itertools.chain(events, [None])):
        if isinstance(event, Checkpoint):
            is_final = next_event is None
            if not writer.commit_checkpoint(event, is_final=is_final) or (context.is_past_deadline() and not is_final):
                return False
            read_bytes = min(sum(event.profile.bytes_by_category.values()), source.size_bytes)
            context.progress.update_progress(_DESCRIPTION, completed_bytes + read_bytes, total_bytes)
        elif event is not None:
            writer.add_event(event)
    return True


def _abandon_reverted_lines(context: Context, thread: Thread) -> None:
    """A continuation file resumes the history at its offset, which voids what earlier sources hold beyond it."""
    offsets = thread.history_offsets
    for index, source in enumerate(thread.own_sources):
        if later_offsets := [offset for offset in offsets[index + 1 :] if offset is not None]:
            context.index.abandon_lines(source, min(later_offsets) - (offsets[index] or 0) + 1)


def _merge_profile(thread: Thread, source: ThreadSource, profile: ContentProfile) -> None:
    total = thread.profile
    earlier_bytes = sum(total.bytes_by_category.values())
    total.growth += tuple((timestamp, earlier_bytes + size_bytes) for timestamp, size_bytes in profile.growth)
    for category, size_bytes in profile.bytes_by_category.items():
        total.add_bytes(category, size_bytes)
    if source.path == thread.path:
        total.largest_line, total.largest_line_bytes = profile.largest_line, profile.largest_line_bytes
    total.add_counts(profile)


def _report_skipped_lines(context: Context, source: ThreadSource, profile: ContentProfile) -> None:
    """Unknown records alone appear only in JSON, because most releases of a runtime add a bookkeeping record type."""
    if profile.invalid_line_count or profile.oversized_line_count:
        counts = (
            (profile.invalid_line_count, "invalid or incomplete line"),
            (profile.oversized_line_count, "oversized line"),
            (profile.unknown_record_count, "unknown record"),
        )
        summary = ", ".join(format_count(count, noun) for count, noun in counts if count)
        context.skipped_inputs.append(f"{source.path}: {summary}; the other lines were read")
