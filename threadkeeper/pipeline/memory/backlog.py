"""Measures what consolidation has not processed, without reading a message."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from threadkeeper.core.formatting import Text, format_count, format_size
from threadkeeper.core.threads import Thread
from threadkeeper.pipeline.context import Context


class MemoryBacklog(Struct, frozen=True):
    """The threads with unprocessed messages, and the size of their unprocessed parts."""

    thread_count: int = 0
    size_bytes: int = 0

    def format_summary(self) -> Text:
        count, size, command = self.thread_count, format_size(self.size_bytes), "threadkeeper memory consolidate"
        return Text(
            f"Memory backlog: {format_count(count, 'thread')}, {size}. To process it now: {command}",
            f"还有 {count:,} 个线程（{size}）没有整理成笔记。立即整理：{command}",
        )


def measure_backlog(context: Context, threads: Sequence[Thread]) -> MemoryBacklog:
    """Return the backlog among those of `threads` that the viewer may read."""
    visible = {thread.id: thread for thread in threads if context.viewer.can_read(thread.principal, thread.id)}
    sizes = [max(thread.size_bytes - size, 0) for thread, size, _ in list_backlog(context, list(visible.values()))]
    return MemoryBacklog(len(sizes), sum(sizes))


def list_backlog(context: Context, threads: Sequence[Thread]) -> Iterator[tuple[Thread, int, float]]:
    """Yield each trusted thread that changed since it was processed, with its size and its time at that point."""
    marks = {project: context.memory_state.get_marks(project) for project in {thread.project for thread in threads}}
    for thread in threads:
        key, value = build_thread_mark(thread)
        if thread.is_trusted and (stored := marks[thread.project].get(key, "0 0")) != value:
            size_bytes, updated_at = stored.split()
            yield thread, int(size_bytes), float(updated_at)


def build_thread_mark(thread: Thread) -> tuple[str, str]:
    return f"thread {thread.runtime} {thread.id}", f"{thread.size_bytes} {thread.updated_at}"
