"""The `check` command."""

import os
import sys
import time

import click
import msgspec

from threadkeeper.cli.finding_display import convert_finding_to_json, print_finding
from threadkeeper.cli.output import open_context, print_json, print_text
from threadkeeper.core.atomic_files import write_file_atomically
from threadkeeper.core.formatting import Text, format_count
from threadkeeper.core.paths import get_cache_path, get_user_config_path
from threadkeeper.core.threads import SkippedCounts
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.check import CheckResult, check_instruction_files, run_check
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.backlog import MemoryBacklog, measure_backlog
from threadkeeper.pipeline.threads.indexing import count_skipped_records
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.storage.read_only import is_storage_writable

EXIT_WARNINGS = 1
EXIT_INCOMPLETE = 3
MAX_WARNINGS_SHOWN = 5
TIME_BUDGET_SECONDS = 16


@click.command("check")
@click.argument("directories", metavar="[DIR]...", nargs=-1, type=click.Path(exists=True, file_okay=False))
@click.option("--all", "check_all", is_flag=True, help="Check every workspace that has a thread.")
@click.option("--hints", "show_hints", is_flag=True, help="List every warning, and the less certain findings too.")
@click.option("--wait", is_flag=True, help="Finish all the work, however long it takes.")
@click.option("--no-model", is_flag=True, help="Skip the detectors that need the local model.")
@click.option(
    "--instructions-only", is_flag=True, help="Check only the files in the workspace, as for CI. Implies --wait."
)
@click.option("--json", "as_json", is_flag=True, help="Print all findings as JSON. Implies --wait.")
def command(
    directories: tuple[str, ...],
    check_all: bool,
    show_hints: bool,
    wait: bool,
    no_model: bool,
    instructions_only: bool,
    as_json: bool,
) -> None:
    """Report what needs maintenance, most severe first, each with its fix.

    Exit code: 0 clean, 1 warnings, 2 error, 3 no warnings but an incomplete result.
    """
    if not (no_model or as_json):
        _offer_model_once()
    with open_context(use_model=not no_model, is_read_only=True) as context:
        if not (wait or as_json or instructions_only):
            context.set_deadline(time.monotonic() + TIME_BUDGET_SECONDS)
        check_workspaces = check_instruction_files if instructions_only else run_check
        workspaces = select_workspaces(context, directories, include_all=check_all)
        context.skipped_inputs += [
            f"{workspace} matches `exclude` in {get_user_config_path()}"
            for workspace in filter(context.config.is_excluded, workspaces)
        ]
        result = check_workspaces(context, workspaces)
        backlog = measure_backlog(context, [thread for snapshot in result.snapshots for thread in snapshot.threads])
        if as_json:
            _print_json_result(context, result, backlog)
        else:
            _print_result(context, result, show_hints=show_hints)
            if backlog.thread_count and context.inference:
                print_text(backlog.format_summary(), dim=True)
        for snapshot in result.snapshots if result.has_pending_work and is_storage_writable() else ():
            context.jobs.enqueue_job("check", {"workspace": snapshot.workspace})
        _report_incomplete_result(result)
    if any(finding.severity == "warning" for finding in result.findings):
        raise click.exceptions.Exit(EXIT_WARNINGS)
    if not result.is_complete:
        raise click.exceptions.Exit(EXIT_INCOMPLETE)


def _offer_model_once() -> None:
    marker_path = get_cache_path("model-declined")
    if sys.stdin.isatty() and sys.stderr.isatty() and not marker_path.exists() and is_storage_writable():
        from threadkeeper.cli.model import offer_download

        if not offer_download():
            write_file_atomically(str(marker_path), b"")


def select_workspaces(context: Context, directories: tuple[str, ...], *, include_all: bool) -> list[str]:
    """Return the workspaces of `directories`, and with `include_all` of every thread; else the current one."""
    workspaces = [find_workspace_root(directory) for directory in directories]
    if include_all:
        workspaces += filter(os.path.isdir, dict.fromkeys(thread.workspace for thread in load_threads(context, None)))
        if not workspaces:
            print_text(
                Text(
                    "No existing workspace has a thread, so --all covers only the current one. "
                    "`threadkeeper doctor` shows where threadkeeper looks for threads.",
                    "现存的工作区都没有线程，所以 --all 只检查当前工作区。`threadkeeper doctor` 会显示查找线程的位置。",
                ),
                err=True,
            )
    return workspaces or [find_workspace_root(os.getcwd())]


def _print_json_result(context: Context, result: CheckResult, backlog: MemoryBacklog) -> None:
    threads = result.list_visible_threads(context.viewer)
    skipped_records = [
        {"thread_id": thread.id, "path": thread.path, **msgspec.structs.asdict(counts)}
        for thread, counts in zip(threads, count_skipped_records(context, threads), strict=True)
        if counts and counts != SkippedCounts()
    ]
    print_json(
        {
            "findings": [convert_finding_to_json(finding) for finding in result.findings],
            "is_complete": result.is_complete,
            "memory_backlog": backlog,
            "skipped_inputs": list(dict.fromkeys(context.skipped_inputs)),
            "skipped_records": skipped_records,
        }
    )


def _print_result(context: Context, result: CheckResult, *, show_hints: bool) -> None:
    warnings = [finding for finding in result.findings if finding.severity == "warning"]
    hint_count = len(result.findings) - len(warnings)
    shown = result.findings if show_hints else warnings[:MAX_WARNINGS_SHOWN]
    for finding in shown:
        if len(result.snapshots) > 1:
            print_text(finding.workspace, underline=True)
        print_finding(finding, is_brief=True)
        print_text()
    thread_count = len(result.list_visible_threads(context.viewer))
    file_count = len({file.path for snapshot in result.snapshots for file in snapshot.files})
    english = (
        f"{format_count(len(warnings), 'warning') if warnings else 'No warnings'}"
        f" in {format_count(thread_count, 'thread')} and {format_count(file_count, 'instruction file')}."
    )
    outcome = f"有 {len(warnings):,} 条警告" if warnings else "没有警告"
    chinese = f"检查了 {thread_count:,} 个线程和 {file_count:,} 个指令文件，{outcome}。"
    hidden_counts = (
        (len(warnings) - len(shown), Text("more warning", "警告")),
        (0 if show_hints else hint_count, Text("hint", "提示")),
    )
    if hidden := [(count, noun) for count, noun in hidden_counts if count > 0]:
        command_line = "threadkeeper check --hints"
        english += f" To see {' and '.join(format_count(count, noun.en) for count, noun in hidden)}: {command_line}"
        chinese += f"查看其余{'和'.join(f' {count:,} 条{noun.zh}' for count, noun in hidden)}：{command_line}"
    print_text(Text(english, chinese))
    if not context.viewer.is_owner:
        print_text(
            Text(
                f"This thread's principal, {context.viewer.principal}, is not an owner. An owner may see more.",
                f"本线程的用户 {context.viewer.principal} 不是所有者，所有者可能会看到更多内容。",
            )
        )


def _report_incomplete_result(result: CheckResult) -> None:
    if result.is_model_missing:
        print_text(
            Text(
                "Incomplete: finding rules and commitments by meaning needs the local model. "
                "Run `threadkeeper model download`, or pass --no-model.",
                "结果不完整：按语义发现约定和冲突需要本地模型。请运行 `threadkeeper model download`，"
                "或者加上 --no-model。",
            ),
            err=True,
        )
    if result.has_pending_work and not is_storage_writable():
        print_text(
            Text(
                "Incomplete: the rest cannot be finished in the background, because threadkeeper's directories are "
                "not writable. Pass --wait, or run `threadkeeper check` outside the sandbox.",
                "结果不完整：threadkeeper 的目录不可写，其余部分无法在后台处理。请加上 --wait，"
                "或者在沙箱外运行 `threadkeeper check`。",
            ),
            err=True,
        )
    elif result.has_pending_work:
        print_text(
            Text(
                "Incomplete: the newest messages were checked, and the rest is being finished in the background. "
                "Run `threadkeeper check` again later, or pass --wait.",
                "结果不完整：最新的消息已检查，其余的正在后台处理。请稍后再运行 `threadkeeper check`，"
                "或者加上 --wait。",
            ),
            err=True,
        )
