"""The `watch` command."""

import contextlib
import os
import signal
import sys

import click

from threadkeeper.cli.confirmation import add_confirmation_options, confirm_and_apply
from threadkeeper.cli.output import open_context, print_text
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.core.workspace import find_git_root, find_workspace_root


@click.command("watch")
@click.argument("directories", metavar="[DIR]...", nargs=-1, type=click.Path(exists=True, file_okay=False))
@click.option("--no-desktop", is_flag=True, help="Send no desktop notifications.")
@click.option("--install", is_flag=True, help="Register the watcher as a user service (systemd or launchd).")
@click.option("--uninstall", is_flag=True, help="Remove that service.")
@add_confirmation_options
def command(
    directories: tuple[str, ...], no_desktop: bool, install: bool, uninstall: bool, dry_run: bool, yes: bool
) -> None:
    """Report new warnings as files change, without hooks.

    It follows every workspace with an active thread, and each DIR (by default, the current repository). Warnings go
    to this terminal, the desktop, and the `notify_command` of your config.
    """
    if install or uninstall:
        if directories or no_desktop or (install and uninstall):
            raise click.UsageError("--install and --uninstall take only --dry-run and --yes")
        _change_service(install, dry_run=dry_run, yes=yes)
        return
    from threadkeeper.watcher.loop import run_watcher
    from threadkeeper.watcher.notifier import Notifier

    with open_context() as context:
        if not context.viewer.is_owner:
            raise ThreadkeeperError(
                f"the watcher reports the lessons of every principal, and {context.viewer.principal} is not an owner; "
                "the owner can run it in a terminal"
            )
    defaults = filter(None, [find_git_root(os.getcwd()) and os.getcwd()])
    workspaces = [find_workspace_root(directory) for directory in directories or defaults]
    notifier = Notifier(print_text, is_terminal=sys.stdout.isatty(), use_desktop=not no_desktop)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        run_watcher(workspaces, notifier, lambda message: print_text(message, err=True))


def _change_service(install: bool, *, dry_run: bool, yes: bool) -> None:
    from threadkeeper.actions.changes import ChangeSet
    from threadkeeper.actions.watcher_service import plan_service_installation, plan_service_removal

    steps = plan_service_installation() if install else plan_service_removal()
    if not steps:
        print_text(
            Text(
                f"The watcher service is {'already' if install else 'not'} installed.",
                f"监视服务{'已经' if install else '尚未'}安装。",
            )
        )
        return
    summary = Text(
        f"{'Install' if install else 'Remove'} the watcher service", f"{'安装' if install else '移除'}监视服务"
    )
    with open_context() as context:
        change_set = ChangeSet(summary=summary, workspace=find_workspace_root(os.getcwd()), steps=steps)
        confirm_and_apply(context, change_set, dry_run=dry_run, yes=yes)
