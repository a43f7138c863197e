"""`threadkeeper status`."""

import itertools
import unicodedata
from collections.abc import Sequence

import click

from threadkeeper.cli.output import get_language, open_context, print_json, print_text, style_line
from threadkeeper.core.formatting import Text, format_count, format_size, join_sentences
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.threads import SkippedCounts, Thread
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.memory.backlog import measure_backlog
from threadkeeper.pipeline.threads.indexing import count_skipped_records
from threadkeeper.pipeline.threads.loading import load_threads

MAX_INACTIVE_ROW_COUNT = 10
MIN_ID_LENGTH = 8
_COLUMNS = (
    (Text("THREAD", "线程"), str.ljust),
    (Text("RUNTIME", "运行时"), str.ljust),
    (Text("SIZE", "大小"), str.rjust),
    (Text("CONTEXT", "上下文"), str.rjust),
    (Text("COMPACTIONS", "压缩次数"), str.rjust),
    (Text("UPDATED", "更新时间"), str.ljust),
    (Text("PRINCIPAL", "用户"), str.ljust),
    (Text("WORKSPACE", "工作区"), str.ljust),
)
_AGE_UNITS = ((Text("d", "天"), SECONDS_PER_DAY), (Text("h", "小时"), 3600), (Text("min", "分钟"), 60))


@click.command("status")
@click.argument("directory", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False))
@click.option("--all", "include_all", is_flag=True, help="List every thread on disk, even if its workspace is gone.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(directory: str, include_all: bool, as_json: bool) -> None:
    """List threads with their size, context tokens and compactions."""
    workspace = None if include_all else find_workspace_root(directory)
    with open_context(use_model=False, is_read_only=True) as context:
        threads = load_threads(context, None if workspace is None else [workspace], with_thresholds=False)
        threads = [thread for thread in threads if context.viewer.can_read(thread.principal, thread.id)]
        backlog = measure_backlog(context, threads)
        if as_json:
            counts = count_skipped_records(context, threads)
            rows = [_build_json_row(*pair, context.now) for pair in zip(threads, counts, strict=True)]
            skipped_inputs = list(dict.fromkeys(context.skipped_inputs))
            print_json({"threads": rows, "memory_backlog": backlog, "skipped_inputs": skipped_inputs})
        elif threads:
            _print_table(threads, workspace, context.now)
            if backlog.thread_count:
                print_text(backlog.format_summary(), dim=True)
        elif workspace:
            print_text(
                Text(
                    f"No threads in {workspace}. `threadkeeper status --all` lists those of every workspace.",
                    f"{workspace} 没有线程。`threadkeeper status --all` 会列出所有工作区的线程。",
                )
            )
        else:
            print_text(
                Text(
                    "No threads found. `threadkeeper doctor` shows where threadkeeper looks for them.",
                    "没有找到线程。`threadkeeper doctor` 会显示查找线程的位置。",
                )
            )


def _build_json_row(thread: Thread, skipped_counts: SkippedCounts | None, now: float) -> dict[str, object]:
    return {
        "runtime": thread.runtime,
        "id": thread.id,
        "path": thread.path,
        "workspace": thread.workspace,
        "size_bytes": thread.size_bytes,
        "context_tokens": thread.context_tokens,
        "compaction_count": thread.compaction_count,
        "failed_compaction_count": len(thread.compactions) - thread.compaction_count,
        "subagent_count": thread.subagent_count,
        "subagent_bytes": thread.subagent_bytes,
        "model": thread.model,
        "principal": thread.principal,
        "updated_at": thread.updated_at,
        "is_active": thread.is_active(now),
        "is_rotated": thread.is_rotated,
        "skipped_records": skipped_counts,
    }


def _print_table(threads: Sequence[Thread], workspace: str | None, now: float) -> None:
    """A workspace's table omits all but its newest inactive threads."""
    inactive = [thread for thread in threads if not thread.is_current(now)]
    omitted_ids = {thread.id for thread in inactive[MAX_INACTIVE_ROW_COUNT:]} if workspace else set()
    shown = [thread for thread in threads if thread.id not in omitted_ids]
    short_ids = _shorten_ids([thread.id for thread in threads])
    directories = {path: shorten_path(path, path) for path in {thread.workspace for thread in shown}}
    columns = _COLUMNS[:-1] if directories.keys() == {workspace} else _COLUMNS
    rows = [_build_row(item, short_ids[item.id], directories[item.workspace], now) for item in shown]
    language, padded_columns = get_language(), []
    for index, (heading, justify) in enumerate(columns):
        cells = (heading, *(row[index] for row in rows))
        texts = [cell if isinstance(cell, str) else cell.get_translation(language) for cell in cells]
        width = max(len(text) + _count_wide_characters(text) for text in texts)
        padded_columns.append([justify(text, width - _count_wide_characters(text)) for text in texts])
    lines = ["  ".join(row).rstrip() for row in zip(*padded_columns, strict=True)]
    print_text(lines[0], bold=True)
    styled = (style_line(line, dim=not item.is_current(now)) for line, item in zip(lines[1:], shown, strict=True))
    click.echo("\n".join(styled))
    total_size = format_size(sum(thread.size_bytes + thread.subagent_bytes for thread in threads))
    count, omitted_count = len(threads), len(omitted_ids)
    sentences = [
        Text(
            f"\n{format_count(count, 'thread')}, {total_size} with subagents.",
            f"\n共 {count:,} 个线程，连同子智能体共 {total_size}。",
        )
    ]
    if omitted_count:
        sentences.append(
            Text(
                f"`--all` also lists the {omitted_count:,} older ones.",
                f"`--all` 还会列出 {omitted_count:,} 个较早的线程。",
            )
        )
    print_text(join_sentences(*sentences))


def _count_wide_characters(text: str) -> int:
    """Return the number of characters that take two terminal cells."""
    return 0 if text.isascii() else sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def _build_row(thread: Thread, short_id: str, directory: str, now: float) -> tuple[str | Text, ...]:
    count, age = thread.compaction_count, _format_age(now - thread.updated_at)
    failed_count = len(thread.compactions) - count
    return (
        short_id,
        thread.runtime,
        format_size(thread.size_bytes),
        f"{thread.context_tokens:,}",
        Text(f"{count} (+{failed_count} failed)", f"{count}（另失败 {failed_count} 次）")
        if failed_count
        else str(count),
        Text(f"{age.en}, rotated", f"{age.zh}，已换线程") if thread.is_rotated else age,
        thread.principal,
        directory or Text("(not recorded)", "（未记录）"),
    )


def _shorten_ids(thread_ids: list[str]) -> dict[str, str]:
    """Return each ID's shortest unique prefix. Time-ordered IDs share their first characters."""
    lengths = dict.fromkeys(thread_ids, MIN_ID_LENGTH)
    for first, second in itertools.pairwise(sorted(lengths)):
        length = MIN_ID_LENGTH
        while first[:length] == second[:length]:
            length += 1
        lengths[first], lengths[second] = max(lengths[first], length), length
    return {thread_id: thread_id[:length] for thread_id, length in lengths.items()}


def _format_age(seconds: float) -> Text:
    for unit, length in _AGE_UNITS:
        if seconds >= length:
            return Text(f"{seconds // length:.0f} {unit.en} ago", f"{seconds // length:.0f} {unit.zh}前")
    return Text("now", "刚刚")
