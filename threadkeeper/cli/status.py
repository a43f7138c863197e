"""`threadkeeper status`."""

import itertools
from collections.abc import Sequence

import click

from threadkeeper.cli.output import open_context, print_json, print_text, style_line
from threadkeeper.core.formatting import format_count, format_size
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.threads import SkippedCounts, Thread
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.memory.backlog import measure_backlog
from threadkeeper.pipeline.threads.indexing import count_skipped_records
from threadkeeper.pipeline.threads.loading import load_threads

MAX_INACTIVE_ROW_COUNT = 10
MIN_ID_LENGTH = 8
_HEADINGS = ("THREAD", "RUNTIME", "SIZE", "CONTEXT", "COMPACTIONS", "UPDATED", "PRINCIPAL", "WORKSPACE")
_NUMERIC_HEADINGS = frozenset({"SIZE", "CONTEXT", "COMPACTIONS"})


@click.command("status")
@click.argument("directory", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False))
@click.option("--all", "include_all", is_flag=True, help="List every thread on disk, even if its workspace is gone.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(directory: str, include_all: bool, as_json: bool) -> None:
    """List threads with their size, context tokens and compactions."""
    workspace = None if include_all else find_workspace_root(directory)
    with open_context(use_model=False) as context:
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
            print_text(f"No threads in {workspace}. `threadkeeper status --all` lists those of every workspace.")
        else:
            print_text("No threads found. `threadkeeper doctor` shows where threadkeeper looks for them.")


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
    column_count = len(_HEADINGS) - (directories.keys() == {workspace})
    rows = [_HEADINGS, *(_build_row(item, short_ids[item.id], directories[item.workspace], now) for item in shown)]
    widths = [max(len(row[index]) for row in rows) for index in range(column_count)]
    alignments = [">" if heading in _NUMERIC_HEADINGS else "<" for heading in _HEADINGS]
    lines = ["  ".join(map("{:{}{}}".format, row, alignments, widths, strict=False)).rstrip() for row in rows]
    print_text(lines[0], bold=True)
    styled = (style_line(line, dim=not item.is_current(now)) for line, item in zip(lines[1:], shown, strict=True))
    click.echo("\n".join(styled))
    total_size = format_size(sum(thread.size_bytes + thread.subagent_bytes for thread in threads))
    omission = f" `--all` also lists the {len(omitted_ids):,} older ones." if omitted_ids else ""
    print_text(f"\n{format_count(len(threads), 'thread')}, {total_size} with subagents.{omission}")


def _build_row(thread: Thread, short_id: str, directory: str, now: float) -> tuple[str, ...]:
    failed_count = len(thread.compactions) - thread.compaction_count
    return (
        short_id,
        thread.runtime,
        format_size(thread.size_bytes),
        f"{thread.context_tokens:,}",
        f"{thread.compaction_count}" + (f" (+{failed_count} failed)" if failed_count else ""),
        _format_age(now - thread.updated_at) + (", rotated" if thread.is_rotated else ""),
        thread.principal,
        directory or "(not recorded)",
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


def _format_age(seconds: float) -> str:
    for unit, length in (("d", SECONDS_PER_DAY), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "now"
