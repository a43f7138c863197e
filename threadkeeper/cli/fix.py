"""The `fix` command."""

import os

import click

from threadkeeper.actions.changes import apply_change_set
from threadkeeper.actions.dismiss import plan_dismissal
from threadkeeper.actions.fix import FixOptions, plan_fix
from threadkeeper.cli.completion import complete_finding_id
from threadkeeper.cli.confirmation import (
    add_confirmation_options,
    confirm_and_apply,
    is_interactive,
    print_preview,
    recover_before_planning,
)
from threadkeeper.cli.finding_display import print_finding
from threadkeeper.cli.output import localize_text, open_context, print_text
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.findings import Finding, PersistLesson, RemoveStatement
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import SCOPES, Scope
from threadkeeper.core.principals import is_owner
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.check import run_check
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.lookup import resolve_findings

_CHINESE_ACTIONS = {"fix": "修复", "reword": "改写", "skip": "跳过", "dismiss": "忽略", "quit": "退出"}


@click.command("fix")
@click.argument("finding_id", metavar="[ID]", required=False, shell_complete=complete_finding_id)
@click.option(
    "--scope",
    type=click.Choice(SCOPES),
    help="Where a lesson goes: a private file for this project (default), for all projects, or the team's file.",
)
@click.option("--to", "target_path", type=click.Path(dir_okay=False), help="Write the lesson to this file.")
@click.option("--text", help="The wording of the rule, in place of the quoted lesson.")
@click.option("--keep", type=int, metavar="N", help="The evidence item that survives a conflict, counted from 1.")
@add_confirmation_options
def command(
    finding_id: str | None,
    scope: Scope | None,
    target_path: str | None,
    text: str | None,
    keep: int | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Fix a finding: persist a lesson, remove a rule or rotate a thread.

    Without an ID, step through this workspace's warnings.
    """
    options = FixOptions(scope, target_path and os.path.abspath(os.path.expanduser(target_path)), text, keep)
    if finding_id is None and (yes or options != FixOptions()):
        raise click.UsageError("--yes, --scope, --to, --text and --keep need a finding ID from `threadkeeper check`")
    if finding_id is None and not (dry_run or is_interactive()):
        raise click.UsageError("without a terminal, give a finding ID from `threadkeeper check`, and --yes")
    workspace = find_workspace_root(os.getcwd())
    with open_context(is_read_only=dry_run) as context:
        recover_before_planning(context, dry_run=dry_run)
        if finding_id is None:
            _step_through_warnings(context, workspace, dry_run=dry_run)
            return
        [finding] = resolve_findings(context, [finding_id], workspace)
        if keep is None and _needs_choice(finding):
            print_finding(finding)
            if is_interactive() and not yes:
                options = options._replace(keep=_ask_survivor(finding))
        confirm_and_apply(context, plan_fix(context, finding, options), dry_run=dry_run, yes=yes)


def _step_through_warnings(context: Context, workspace: str, *, dry_run: bool) -> None:
    visited_ids: set[str] = set()
    # Each fix moves lines, so the findings are recomputed before the next one.
    while finding := _find_next_warning(context, workspace, visited_ids):
        visited_ids.add(finding.id)
        print_finding(finding)
        try:
            if finding.fix and not _offer_fix(context, finding, dry_run=dry_run):
                return
        except ThreadkeeperError as error:
            print_text(Text(f"Not fixed: {error}", f"未修复：{error.text.zh}"), fg="red")
        print_text()
    print_text(Text("No more warnings.", "没有其他警告了。") if visited_ids else Text("No warnings.", "没有警告。"))


def _find_next_warning(context: Context, workspace: str, visited_ids: set[str]) -> Finding | None:
    for finding in run_check(context, [workspace]).findings:
        is_proposable = (
            not isinstance(finding.fix, PersistLesson)
            or not finding.is_trusted
            or is_owner(finding.principal or "", context.config.owner_names)
        )
        if finding.severity == "warning" and finding.id not in visited_ids and is_proposable:
            return finding
    return None


def _offer_fix(context: Context, finding: Finding, *, dry_run: bool) -> bool:
    """Ask what to do with `finding`, and do it. Return False if the user quits."""
    if dry_run:
        print_preview(plan_fix(context, finding))
        return True
    choices = ["fix", *(["reword"] if isinstance(finding.fix, PersistLesson) else []), "skip", "dismiss", "quit"]
    question = Text(
        f"Action ({', '.join(choices)})", f"操作（{'，'.join(f'{name} {_CHINESE_ACTIONS[name]}' for name in choices)}）"
    )
    choice_type = click.Choice(choices, case_sensitive=False)
    choice = click.prompt(localize_text(question), type=choice_type, default="fix", show_choices=False)
    if choice == "dismiss":
        is_by_agent = context.calling_thread_id is not None
        apply_change_set(context, plan_dismissal(context, [finding], days=None, is_by_agent=is_by_agent))
    elif choice in ("fix", "reword"):
        options = FixOptions(
            text=click.prompt(localize_text(Text("Rule", "规则内容"))) if choice == "reword" else None,
            keep=_ask_survivor(finding) if _needs_choice(finding) else None,
        )
        confirm_and_apply(context, plan_fix(context, finding, options), dry_run=False, yes=False)
    return bool(choice != "quit")


def _needs_choice(finding: Finding) -> bool:
    return isinstance(finding.fix, RemoveStatement) and finding.fix.outdated_index is None


def _ask_survivor(finding: Finding) -> int:
    assert isinstance(finding.fix, RemoveStatement)
    return int(
        click.prompt(
            localize_text(Text("Which rule stays?", "保留哪一条规则？")),
            type=click.IntRange(1, len(finding.fix.statements)),
        )
    )
