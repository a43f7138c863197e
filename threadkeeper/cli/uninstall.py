"""The `uninstall` command."""

import os

import click

from threadkeeper.actions.install import plan_uninstallation
from threadkeeper.actions.watcher_service import plan_service_removal
from threadkeeper.cli.confirmation import add_confirmation_options, confirm_and_apply, recover_before_planning
from threadkeeper.cli.output import open_context, print_text
from threadkeeper.core.directories import (
    get_cache_directory,
    get_config_directory,
    get_data_directory,
    get_state_directory,
)
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.core.paths import get_model_directory
from threadkeeper.runtimes.registry import RUNTIME_NAMES, load_installation_module
from threadkeeper.storage.worker_lock import get_worker_process_id


@click.command("uninstall")
@click.argument("runtime", metavar="[RUNTIME]", type=click.Choice(RUNTIME_NAMES), required=False)
@add_confirmation_options
def command(runtime: str | None, dry_run: bool, yes: bool) -> None:
    """Remove the hooks and the status line from RUNTIME, by default from every runtime, with the watcher service.

    A settings file that you have not changed since `install` is restored byte for byte. Your data stays.
    """
    runtimes = [runtime] if runtime else RUNTIME_NAMES
    with open_context() as context:
        recover_before_planning(context, dry_run=dry_run)
        change_set, causes = plan_uninstallation(context, runtimes)
        if runtime is None:
            change_set.steps += plan_service_removal()
        if change_set.steps:
            if not confirm_and_apply(context, change_set, dry_run=dry_run, yes=yes):
                return
        elif not causes:
            print_text(Text("No hooks are installed.", "没有安装任何钩子。"))
    for name in runtimes:
        for diagnosis in load_installation_module(name).diagnose_hooks():
            if diagnosis.subject == f"{name} plugin":
                print_text(
                    Text(
                        f"{name}: {diagnosis.result}. Remove it with the runtime's `plugin` command.",
                        f"{name} 仍启用着 threadkeeper 插件，请用它的 `plugin` 命令移除。",
                    ),
                    fg="yellow",
                )
    if runtime is None and (process_id := get_worker_process_id()):
        print_text(
            Text(
                f"The worker (process {process_id}) exits after its queued jobs. Ending it earlier is safe.",
                f"后台进程（{process_id}）会在做完队列里的任务后退出，提前结束它也没有问题。",
            )
        )
    _print_directories()
    if causes:
        raise ThreadkeeperError("\n".join(f"{name} was left unchanged: {cause}" for name, cause in causes.items()))


def _print_directories() -> None:
    print_text(
        Text(
            "These directories remain; delete those that you no longer need.",
            "以下目录仍然保留，不再需要的可以自行删除。",
        )
    )
    for label, directory in (
        (Text("Config", "配置"), get_config_directory()),
        (Text("Data (commitments, notes, journal, archives)", "数据（约定、笔记、日志、归档）"), get_data_directory()),
        (
            Text("State (queued work, reminders, failure log)", "状态（任务队列、提醒、故障记录）"),
            get_state_directory(),
        ),
        (Text("Cache (index)", "缓存（索引）"), get_cache_directory()),
        (Text("Model", "模型"), get_model_directory()),
    ):
        remark = Text("", "") if os.path.isdir(directory) else Text(" (does not exist)", "（不存在）")
        print_text(Text(f"  {label.en}: {directory}{remark.en}", f"  {label.zh}：{directory}{remark.zh}"))
