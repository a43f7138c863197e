"""The preview and the confirmation that precede every change to a user's file."""

import sys
from collections.abc import Callable

import click

from threadkeeper.actions.changes import ChangeSet, apply_change_set, recover_interrupted_changes
from threadkeeper.cli.output import localize_text, print_text
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.journal import JournalEntry

_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}
CHANGE_STATE_NAMES = {
    "applying": Text("interrupted", "已中断"),
    "applied": Text("applied", "已生效"),
    "undoing": Text("undo interrupted", "撤销已中断"),
    "undone": Text("undone", "已撤销"),
    "rolled-back": Text("rolled-back", "已回滚"),
}
DRY_RUN_NOTICE = Text("Dry run: nothing was changed.", "仅预览，没有做任何改动。")


def add_confirmation_options[F: Callable[..., object]](function: F) -> F:
    """Add `--dry-run` and `--yes`, as the parameters `dry_run` and `yes`."""
    function = click.option("--yes", "-y", is_flag=True, help="Apply without asking.")(function)
    return click.option("--dry-run", is_flag=True, help="Show the preview and change nothing.")(function)


def is_interactive() -> bool:
    return sys.stdin.isatty()


def recover_before_planning(context: Context, *, dry_run: bool) -> None:
    """Revert what a killed process left, so that a new plan starts from a consistent state."""
    if not dry_run:
        for entry in recover_interrupted_changes(context):
            state = CHANGE_STATE_NAMES[entry.state]
            print_text(
                Text(
                    f"Change {entry.id} ({entry.summary.en}) was interrupted, and is now {state.en}.",
                    f"改动 {entry.id}（{entry.summary.zh}）曾被中断，现在{state.zh}。",
                ),
                err=True,
            )


def print_description(description: str | Text) -> None:
    """Print a step's description, in color if it is a diff."""
    description = localize_text(description)
    is_diff = description.startswith("--- ")
    for line in description.removesuffix("\n").split("\n") if description else ():
        print_text(line, fg=_DIFF_COLORS.get(line[:1]) if is_diff else None)


def print_preview(change_set: ChangeSet) -> None:
    print_text(change_set.summary, bold=True)
    for step in change_set.steps:
        print_description(step.describe())
    for notice in change_set.notices:
        print_text(notice, fg="yellow")


def request_confirmation(question: Text, *, dry_run: bool, yes: bool) -> bool:
    """Return whether to proceed. Raise ThreadkeeperError if nobody can be asked."""
    if dry_run:
        print_text(DRY_RUN_NOTICE, dim=True)
        return False
    if not yes and not is_interactive():
        raise ThreadkeeperError("nothing was changed, because there is no terminal to confirm on; add --yes to apply")
    return yes or click.confirm(localize_text(question), default=False)


def confirm_and_apply(context: Context, change_set: ChangeSet, *, dry_run: bool, yes: bool) -> JournalEntry | None:
    """Preview `change_set` and apply it once confirmed. Return None if it was not applied."""
    print_preview(change_set)
    if not request_confirmation(Text("Apply this change?", "应用这项改动吗？"), dry_run=dry_run, yes=yes):
        return None
    entry = apply_change_set(context, change_set)
    print_text(
        Text(f"Done. To revert: threadkeeper undo {entry.id}", f"已完成。如需撤销：threadkeeper undo {entry.id}")
    )
    return entry
