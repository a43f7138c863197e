"""The `undo` command."""

import os

import click

from threadkeeper.actions.changes import load_steps, select_change_to_undo, undo_change
from threadkeeper.cli.confirmation import add_confirmation_options, print_description, request_confirmation
from threadkeeper.cli.output import open_context, print_text
from threadkeeper.core.formatting import Text
from threadkeeper.core.workspace import find_workspace_root


@click.command("undo")
@click.argument("change_id", metavar="[CHANGE]", type=click.IntRange(1, 2**62), required=False)
@add_confirmation_options
def command(change_id: int | None, dry_run: bool, yes: bool) -> None:
    """Revert a change, and reopen its finding.

    Without CHANGE, revert your newest change in this workspace; repeat it to step back. Later edits to other lines
    are kept. `threadkeeper log` lists the change numbers.
    """
    with open_context(is_read_only=dry_run) as context:
        entry = select_change_to_undo(context, find_workspace_root(os.getcwd()), change_id)
        print_text(
            Text(f"Undo change {entry.id}: {entry.summary.en}", f"撤销改动 {entry.id}：{entry.summary.zh}"), bold=True
        )
        if entry.state == "applied":
            for step in reversed(load_steps(context, entry)):
                step.prepare_revert(context)
                print_description(step.describe_revert())
        if request_confirmation(Text("Undo this change?", "撤销这项改动吗？"), dry_run=dry_run, yes=yes):
            undo_change(context, entry)
            print_text(Text("Undone.", "已撤销。"))
