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
            print_text("No hooks are installed.")
    for name in runtimes:
        for diagnosis in load_installation_module(name).diagnose_hooks():
            if diagnosis.subject == f"{name} plugin":
                print_text(f"{name}: {diagnosis.result}. Remove it with the runtime's `plugin` command.", fg="yellow")
    if runtime is None and (process_id := get_worker_process_id()):
        print_text(f"The worker (process {process_id}) exits after its queued jobs. Ending it earlier is safe.")
    _print_directories()
    if causes:
        raise ThreadkeeperError("\n".join(f"{name} was left unchanged: {cause}" for name, cause in causes.items()))


def _print_directories() -> None:
    print_text("These directories remain; delete those that you no longer need.")
    for label, directory in (
        ("Config", get_config_directory()),
        ("Data (commitments, notes, journal, archives)", get_data_directory()),
        ("State (queued work, reminders, failure log)", get_state_directory()),
        ("Cache (index)", get_cache_directory()),
        ("Model", get_model_directory()),
    ):
        print_text(f"  {label}: {directory}{'' if os.path.isdir(directory) else ' (does not exist)'}")
