"""The `dismiss` command."""

import os

import click

from threadkeeper.actions.changes import apply_change_set
from threadkeeper.actions.dismiss import plan_dismissal
from threadkeeper.cli.completion import complete_finding_id
from threadkeeper.cli.confirmation import recover_before_planning
from threadkeeper.cli.output import open_context, print_text
from threadkeeper.core.formatting import Text
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.check import run_check
from threadkeeper.pipeline.lifecycle import KINDS_BY_SEVERITY
from threadkeeper.pipeline.lookup import resolve_findings


@click.command("dismiss")
@click.argument("finding_ids", metavar="[ID]...", nargs=-1, shell_complete=complete_finding_id)
@click.option("--all", "dismiss_all", is_flag=True, help="Dismiss every current finding of this workspace.")
@click.option("--kind", type=click.Choice(KINDS_BY_SEVERITY), help="Dismiss every current finding of one kind.")
@click.option("--days", type=click.IntRange(1, 36_500), help="Report the findings again after this many days.")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
def command(finding_ids: tuple[str, ...], dismiss_all: bool, kind: str | None, days: int | None) -> None:
    """Silence findings, permanently or for some days.

    Run by an agent, it only demotes them to hints. `threadkeeper undo` reverts it.
    """
    if bool(finding_ids) == bool(dismiss_all or kind):
        raise click.UsageError("give either finding IDs, or --all or --kind")
    workspace = find_workspace_root(os.getcwd())
    with open_context() as context:
        recover_before_planning(context, dry_run=False)
        if finding_ids:
            findings = resolve_findings(context, finding_ids, workspace)
        else:
            findings = [finding for finding in run_check(context, [workspace]).findings if kind in (None, finding.kind)]
        if not findings:
            print_text(Text("No finding to dismiss.", "没有可忽略的发现。"))
            return
        change_set = plan_dismissal(context, findings, days=days, is_by_agent=context.calling_thread_id is not None)
        entry = apply_change_set(context, change_set)
        print_text(
            Text(
                f"{entry.summary.en}: done. To revert: threadkeeper undo {entry.id}",
                f"已{entry.summary.zh}。如需撤销：threadkeeper undo {entry.id}",
            )
        )
