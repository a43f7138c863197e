"""The `install` command."""

import time

import click

from threadkeeper.actions.install import compile_bytecode, list_present_runtimes, plan_installation, plan_status_lines
from threadkeeper.cli.bridge_setup import add_bridge_options, set_up_bridges
from threadkeeper.cli.confirmation import (
    add_confirmation_options,
    confirm_and_apply,
    is_interactive,
    recover_before_planning,
)
from threadkeeper.cli.model import offer_download
from threadkeeper.cli.output import open_context, print_text
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text, format_size
from threadkeeper.core.paths import get_model_directory
from threadkeeper.inference.model_files import DOWNLOAD_SIZE_BYTES, is_model_downloaded
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_installation_module


@click.command("install")
@click.argument("runtime", metavar="[RUNTIME]", type=click.Choice(RUNTIME_NAMES), required=False)
@click.option("--status-line", is_flag=True, help="Also add a status line, where you have none of your own.")
@add_bridge_options
@add_confirmation_options
def command(
    runtime: str | None,
    status_line: bool,
    bridge_directories: tuple[str, ...],
    owners: tuple[str, ...],
    auto_rotate: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Add automatic reminders to RUNTIME, by default to every runtime found.

    It shows the diff and keeps your other settings and hooks. Running it again repairs the hooks.
    --yes never downloads the model.
    """
    runtimes = [runtime] if runtime else list_present_runtimes()
    if not runtimes:
        raise ThreadkeeperError(f"found no runtime; start yours once, or name it: {', '.join(RUNTIME_NAMES)}")
    with open_context() as context:
        _ = context.config  # Hooks stay inactive while the config is invalid, so report that first.
        recover_before_planning(context, dry_run=dry_run)
        change_set, causes = plan_installation(runtimes)
        runtimes = [name for name in runtimes if name not in causes]
        if change_set.steps:
            if not (confirm_and_apply(context, change_set, dry_run=dry_run, yes=yes) or dry_run):
                return
        elif runtimes:
            print_text(
                Text(f"The hooks of {', '.join(runtimes)} are up to date.", f"{'、'.join(runtimes)} 的钩子已是最新。")
            )
        if runtimes:
            _set_up_options(context, runtimes, status_line=status_line, dry_run=dry_run, yes=yes)
            set_up_bridges(context, bridge_directories, owners, auto_rotate=auto_rotate, dry_run=dry_run, yes=yes)
        if runtimes and not dry_run:
            context.notifications.record_installation_time(time.time())
            compile_bytecode()
            _finish_installation(runtimes if change_set.steps else [], yes=yes)
    if causes:
        raise ThreadkeeperError("\n".join(f"{name} was left unchanged: {cause}" for name, cause in causes.items()))


def _set_up_options(context: Context, runtimes: list[str], *, status_line: bool, dry_run: bool, yes: bool) -> None:
    """The optional parts of the set-up. Each is a change of its own, which `--yes` alone does not request."""
    change_set = plan_status_lines(runtimes)
    if change_set.steps and (status_line or (is_interactive() and not (yes or dry_run))):
        confirm_and_apply(context, change_set, dry_run=dry_run, yes=yes)
    elif change_set.steps:
        print_text(
            Text(
                "For a status line with the thread's size and warnings: threadkeeper install --status-line",
                "在状态栏显示线程大小和警告：threadkeeper install --status-line",
            )
        )
    elif status_line:
        print_text(
            Text(
                "No status line was added: one is set already, or the runtime has none.",
                "没有添加状态栏：你已经设置过，或者运行时不支持。",
            )
        )


def _finish_installation(changed_runtimes: list[str], *, yes: bool) -> None:
    if not (is_model_downloaded(get_model_directory()) or (not yes and offer_download())):
        print_text(
            Text(
                "Finding commitments and conflicting rules needs the local model "
                f"({format_size(DOWNLOAD_SIZE_BYTES)}, once): threadkeeper model download",
                f"按语义发现约定和冲突需要本地模型（{format_size(DOWNLOAD_SIZE_BYTES)}，只需下载一次）："
                "threadkeeper model download",
            )
        )
    for runtime in changed_runtimes:
        print_text(load_installation_module(runtime).INSTALL_NOTICE, fg="yellow")
    print_text(
        Text(
            "After your next message to the agent, `threadkeeper doctor` shows whether the hooks run.",
            "给智能体发一条消息之后，可以用 `threadkeeper doctor` 确认钩子是否在运行。",
        )
    )
