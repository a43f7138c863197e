"""Formats the first text of a new thread within a token budget. It only quotes: no generative model is involved."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from threadkeeper.core.formatting import Text
from threadkeeper.core.injected_text import mark_injected_text
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.core.tokens import count_tokens, truncate_to_tokens

MIN_REQUEST_SHARE = 0.2
"""The share of the budget that lessons leave for the latest request."""
MAX_REQUEST_SHARE = 0.8
"""The share of the remaining budget that the latest request may take from the sections after it."""
MIN_SECTION_TOKENS = 15

_LABELS = {
    "introduction": Text(
        "This thread continues thread {thread_id}. This handoff is background: act only on the "
        "user's newest message. To search the old thread: threadkeeper archive search QUERY --thread {short_id}",
        "本线程接续线程 {thread_id}。以下交接说明只是背景，请只按用户最新的消息行事。"
        "搜索旧线程：threadkeeper archive search 关键词 --thread {short_id}",
    ),
    "lessons": Text("Lessons that no instruction file states yet; follow them", "还没有写进指令文件的约定，请遵守"),
    "omitted": Text(
        "{count} more did not fit. Read them now with: threadkeeper check --hints",
        "另有 {count} 条没有列出，请现在查看：threadkeeper check --hints",
    ),
    "request": Text("The user's latest request, verbatim", "用户最近的请求（原文）"),
    "open_tasks": Text("Open tasks", "未完成"),
    "reply": Text("The last reply", "最后一条回复"),
    "done_tasks": Text("Done", "已完成"),
    "paths": Text("Files in use", "正在使用的文件"),
    "summary": Text("The last summary, which may predate the latest request", "最近一次摘要（可能早于最近的请求）"),
}


class HandoffContent(Struct, kw_only=True):
    thread_id: str
    language: str = "en"
    lessons: Sequence[str] = ()
    """Most important first."""
    request: str = ""
    reply: str = ""
    open_tasks: Sequence[str] = ()
    done_tasks: Sequence[str] = ()
    paths: Sequence[str] = ()
    summary: str = ""


class Handoff(NamedTuple):
    text: str
    """Redacted, inside the markers of injected text."""
    token_count: int
    lesson_count: int
    """How many of the first lessons the text holds. It states the number of the others."""


def build_handoff(content: HandoffContent, max_tokens: int) -> Handoff:
    """Lessons take the budget first, then the latest request. The other sections share the rest equally."""
    labels = {name: label.get_translation(content.language) for name, label in _LABELS.items()}
    blocks = [labels["introduction"].format(thread_id=content.thread_id, short_id=content.thread_id[-12:])]

    def get_remaining_tokens() -> int:
        return max_tokens - count_tokens(_join_blocks(blocks))

    request = _format_section(labels["request"], content.request)
    reserved_tokens = min(_count_block_tokens(request, max_tokens), int(max_tokens * MIN_REQUEST_SHARE))
    lessons, lesson_count = _format_lessons(content.lessons, labels, get_remaining_tokens() - reserved_tokens)
    blocks.append(lessons)
    blocks.append(_truncate_block(request, max(reserved_tokens, int(get_remaining_tokens() * MAX_REQUEST_SHARE))))
    sections = [
        _format_section(labels["open_tasks"], _format_list(content.open_tasks)),
        _format_section(labels["done_tasks"], _format_list(content.done_tasks)),
        _format_section(labels["reply"], content.reply),
        _format_section(labels["paths"], _format_list(content.paths)),
        _format_section(labels["summary"], content.summary),
    ]
    blocks += _share_budget(sections, get_remaining_tokens())
    text = _join_blocks(blocks)
    return Handoff(text, count_tokens(text), lesson_count)


def _format_lessons(lessons: Sequence[str], labels: dict[str, str], max_tokens: int) -> tuple[str, int]:
    """Return the section and the number of lessons in it. A lesson is quoted whole or counted as omitted."""
    lines = [redact_secrets(_format_list([lesson])) for lesson in lessons]
    complete = _format_section(labels["lessons"], "\n".join(lines))
    if _count_block_tokens(complete, max_tokens) <= max_tokens:
        return complete, len(lines)
    remaining_tokens = max_tokens - count_tokens(_format_section(labels["lessons"], labels["omitted"])) - 2
    count = 0
    while count < len(lines) and (remaining_tokens := remaining_tokens - count_tokens(lines[count]) - 1) >= 0:
        count += 1
    body = "\n".join([*lines[:count], labels["omitted"].format(count=len(lines) - count)])
    return _format_section(labels["lessons"], body), count


def _share_budget(blocks: list[str], max_tokens: int) -> list[str]:
    """Truncate `blocks` to equal shares of `max_tokens`. What a short block leaves goes to the longer ones."""
    indices = sorted((index for index, block in enumerate(blocks) if block), key=lambda index: len(blocks[index]))
    truncated = [""] * len(blocks)
    for position, index in enumerate(indices):
        truncated[index] = _truncate_block(blocks[index], max_tokens // (len(indices) - position))
        max_tokens -= _count_block_tokens(truncated[index], max_tokens)
    return truncated


def _truncate_block(block: str, max_tokens: int) -> str:
    if _count_block_tokens(block, max_tokens) <= max_tokens:
        return block
    return truncate_to_tokens(block, max_tokens - 3) if max_tokens >= MIN_SECTION_TOKENS else ""


def _count_block_tokens(block: str, limit: int) -> int:
    """Include the separator. Counting stops just past `limit`."""
    return count_tokens(truncate_to_tokens(block, limit + 2)) + 1 if block else 0


def _format_section(label: str, body: str) -> str:
    return f"## {label}\n{redact_secrets(body)}" if body.strip() else ""


def _format_list(items: Sequence[str]) -> str:
    return "\n".join(f"- {' '.join(item.split())}" for item in items)


def _join_blocks(blocks: list[str]) -> str:
    return mark_injected_text("\n\n".join(filter(None, blocks)))
