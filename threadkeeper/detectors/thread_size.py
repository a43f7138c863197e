"""`thread-size`: a transcript that is large, or a context that is about to be compacted."""

from collections.abc import Iterator, Sequence

from threadkeeper.core.config import Thresholds
from threadkeeper.core.findings import Evidence, Finding
from threadkeeper.core.formatting import Text, format_count, format_size
from threadkeeper.core.threads import BOOKKEEPING, COMPACTION_RECORDS, IMAGES, MESSAGES, TOOL_RESULTS, Thread
from threadkeeper.detectors.rotation_findings import Details, build_rotation_finding

DOMINANT_LINE_RATIO = 0.25
"""The share of the thread from which a single line is named."""
_CHINESE_CATEGORIES = {
    IMAGES: "图片",
    TOOL_RESULTS: "工具结果",
    COMPACTION_RECORDS: "压缩记录",
    MESSAGES: "消息",
    BOOKKEEPING: "运行时的内部记录",
}


def detect_thread_size(threads: Sequence[Thread], thresholds: Thresholds, now: float) -> Iterator[Finding]:
    for thread in threads:
        is_large = thread.size_bytes >= thresholds.thread_size_bytes
        limit = thread.compaction_threshold
        is_near_limit = limit is not None and thread.context_tokens >= limit * thresholds.context_ratio
        is_large_with_subagents = thread.size_bytes + thread.subagent_bytes >= thresholds.thread_size_bytes
        if thread.is_current(now) and (is_large_with_subagents or is_near_limit):
            line = thread.profile.largest_line if _has_dominant_line(thread) else 1
            quote = Text(
                f"{format_size(thread.size_bytes)}, {thread.context_tokens:,} context tokens",
                f"{format_size(thread.size_bytes)}，上下文 {thread.context_tokens:,} 个 token",
            )
            yield build_rotation_finding(
                "thread-size",
                thread,
                threads,
                list(_describe_thread(thread, is_large=is_large, is_near_limit=is_near_limit)),
                [Evidence(thread.path, line, *quote)],
                _build_details(thread),
                # Subagents fill the disk, but the runtime does not load their transcripts to continue the thread.
                "warning" if is_large or is_near_limit else "hint",
            )


def _describe_thread(thread: Thread, *, is_large: bool, is_near_limit: bool) -> Iterator[Text]:
    size, tokens, limit = format_size(thread.size_bytes), thread.context_tokens, thread.compaction_threshold
    category = _get_largest_category(thread)
    if is_large and category:
        share = f"{min(thread.profile.bytes_by_category[category] / thread.size_bytes, 1):.0%}"
        yield Text(f"is {size} ({share} {category}).", f"已有 {size}（{_CHINESE_CATEGORIES[category]}占 {share}）。")
    else:
        yield Text(f"is {size}.", f"已有 {size}。")
    if is_large and _has_dominant_line(thread):
        line, line_size = thread.profile.largest_line, format_size(thread.profile.largest_line_bytes)
        yield Text(f"Line {line} alone is {line_size}.", f"仅第 {line} 行就有 {line_size}。")
    if thread.subagent_bytes > thread.size_bytes:
        count, added_size = thread.subagent_count, format_size(thread.subagent_bytes)
        english = f"There is {added_size} more from {format_count(count, 'subagent')}."
        yield Text(english, f"{count} 个子智能体另占 {added_size}。")
    if is_near_limit:
        english = f"Its context is {tokens:,} tokens, and compaction starts at {limit:,}."
        yield Text(english, f"上下文有 {tokens:,} 个 token，达到 {limit:,} 时会压缩。")


def _get_largest_category(thread: Thread) -> str | None:
    """Return None until most of the thread is indexed."""
    sizes = thread.profile.bytes_by_category
    return max(sizes, key=sizes.__getitem__) if 2 * sum(sizes.values()) > thread.size_bytes else None


def _has_dominant_line(thread: Thread) -> bool:
    return thread.profile.largest_line_bytes > thread.size_bytes * DOMINANT_LINE_RATIO


def _build_details(thread: Thread) -> Details:
    return {
        "size_bytes": thread.size_bytes,
        "subagent_bytes": thread.subagent_bytes,
        "context_tokens": thread.context_tokens,
        "compaction_threshold": thread.compaction_threshold,
        "largest_contributor": _get_largest_category(thread),
        "largest_line_bytes": thread.profile.largest_line_bytes,
    }
