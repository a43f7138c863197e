"""`memory consolidate`, and each of its steps as a subcommand."""

import time
from collections.abc import Sequence

import click
from msgspec.structs import replace

from threadkeeper.cli.memory.shared import get_workspace, require_owner
from threadkeeper.cli.output import localize_text, open_context, print_text
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.formatting import Text, join_sentences
from threadkeeper.pipeline.context import Context

EXIT_INCOMPLETE = 3
_HELP_TEXTS = {
    "consolidate": "Run update, dedup, audit and merge-footnotes, and list the proposals.",
    "update": "Turn the backlog of messages into notes.",
    "dedup": "Merge the notes that say the same, with all their sources.",
    "audit": "Test notes against their sources and later messages.",
    "merge-footnotes": "Share one footnote per source, and remove the uncited ones.",
}
_COMMON_HELP = """

It changes only threadkeeper's own notes, so it asks for no confirmation. One `threadkeeper undo` reverts it.
Exit code 3 means that the result is incomplete; running it again resumes the work."""


def _build_command(name: str) -> click.Command:
    @click.command(name, help=_HELP_TEXTS[name] + _COMMON_HELP)
    @click.option("--max-seconds", type=click.FloatRange(min=0), help="The time cap. Default: from the config, 600.")
    @click.option("--max-usd", type=click.FloatRange(min=0), help="Cap this run's spending on the Anthropic back end.")
    @click.option("--no-model", is_flag=True, help="Do only what needs no model.")
    @click.option("--dry-run", is_flag=True, help="Show the preview and change no note.")
    @click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
    def step_command(max_seconds: float | None, max_usd: float | None, no_model: bool, dry_run: bool) -> None:
        with open_context(use_model=not (no_model or name == "merge-footnotes")) as context:
            _set_caps(context, max_seconds, max_usd)
            _run_steps(context, name, dry_run=dry_run)
            messages = _explain_incomplete_result(context)
        for message in messages:
            print_text(join_sentences(Text("Incomplete:", "结果不完整："), message), err=True)
        if messages:
            raise click.exceptions.Exit(EXIT_INCOMPLETE)

    return step_command


@click.command("propose")
@click.option("--dry-run", is_flag=True, help="Show the previews and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Apply every proposal without asking.")
def propose_command(dry_run: bool, yes: bool) -> None:
    """Review changes to instruction files.

    It proposes to promote a note that you said in several threads to a rule, and to move rarely needed text out of a
    file that exceeds its token budget. Each change is previewed and confirmed on its own.
    """
    from threadkeeper.actions.memory.proposals import list_proposals
    from threadkeeper.cli.confirmation import confirm_and_apply, is_interactive, recover_before_planning
    from threadkeeper.pipeline.instructions import build_snapshot
    from threadkeeper.pipeline.threads.indexing import index_messages
    from threadkeeper.pipeline.threads.loading import load_threads

    with open_context() as context:
        require_owner(context, "propose")
        recover_before_planning(context, dry_run=dry_run)
        threads = load_threads(context, [get_workspace()])
        index_messages(context, threads)
        proposals = list_proposals(context, build_snapshot(context, get_workspace(), threads))
        is_preview = dry_run or not (yes or is_interactive())
        for proposal in proposals:
            print_text(proposal.description)
            try:
                change_set = proposal.plan_change()
            except ThreadkeeperError as error:
                print_text(Text(f"Skipped: {error}", f"已跳过：{error.text.zh}"), err=True)
            else:
                confirm_and_apply(context, change_set, dry_run=is_preview, yes=yes)
        if not proposals:
            print_text(Text("No proposals.", "没有建议。"))
        elif is_preview:
            print_text(
                Text(
                    "To apply them: threadkeeper memory propose --yes",
                    "应用这些建议：threadkeeper memory propose --yes",
                )
            )


def _set_caps(context: Context, max_seconds: float | None, max_usd: float | None) -> None:
    config = context.config
    context.set_deadline(
        time.monotonic() + (config.budgets.consolidation_seconds if max_seconds is None else max_seconds)
    )
    if max_usd is not None:
        from threadkeeper.storage.api_usage import SpendingLedger

        budget = min(config.anthropic.daily_budget_usd, SpendingLedger().get_spending_today() + max_usd)
        context.config = replace(config, anthropic=replace(config.anthropic, daily_budget_usd=budget))


def _run_steps(context: Context, name: str, *, dry_run: bool) -> None:
    from threadkeeper.actions.memory.consolidation import STEP_NAMES, Consolidation
    from threadkeeper.actions.memory.proposals import list_proposals
    from threadkeeper.cli.confirmation import DRY_RUN_NOTICE, print_preview, recover_before_planning

    require_owner(context, name)
    recover_before_planning(context, dry_run=dry_run)
    consolidation = Consolidation(context, get_workspace())
    consolidation.run_steps(STEP_NAMES if name == "consolidate" else [name])
    if dry_run:
        print_preview(consolidation.build_change_set())
        print_text(DRY_RUN_NOTICE, dim=True)
    elif entry := consolidation.apply_changes():
        print_text(Text(f"{entry.summary.en}.", f"{entry.summary.zh}。"))
        print_text(
            Text(
                f"To see the notes: threadkeeper memory list. To revert: threadkeeper undo {entry.id}",
                f"查看笔记：threadkeeper memory list。如需撤销：threadkeeper undo {entry.id}",
            )
        )
    else:
        print_text(Text("No note changed.", "笔记没有变化。"))
    if name == "consolidate" and not context.is_past_deadline():
        _print_proposals([proposal.description for proposal in list_proposals(context, consolidation.snapshot)])


def _print_proposals(descriptions: Sequence[Text]) -> None:
    if descriptions:
        print_text(
            Text(
                "\nProposals, which `threadkeeper memory propose` previews and applies:",
                "\n以下建议可以用 `threadkeeper memory propose` 预览并应用：",
            ),
            bold=True,
        )
        for description in descriptions:
            print_text(f"- {localize_text(description)}")


def _explain_incomplete_result(context: Context) -> list[Text]:
    messages = (
        [Text("the time cap was reached. Run the command again to resume.", "已到时间上限。再运行一次即可继续。")]
        if context.has_pending_work
        else []
    )
    if context.use_model and context.inference is None:
        messages.append(
            Text(
                "finding notes by meaning needs the local model. Run `threadkeeper model download`.",
                "按语义整理笔记需要本地模型。请运行 `threadkeeper model download`。",
            )
        )
    return messages


COMMANDS = (*map(_build_command, _HELP_TEXTS), propose_command)
