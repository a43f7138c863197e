"""The `log` command."""

import os

import click
import msgspec
from unidiff.patch import PatchSet

from threadkeeper.actions.changes import load_steps
from threadkeeper.cli.confirmation import CHANGE_STATE_NAMES, print_description
from threadkeeper.cli.output import localize_text, open_context, print_json, print_text
from threadkeeper.core.formatting import Text, format_local_time
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.storage.journal import JournalEntry


@click.command("log")
@click.option("--all", "list_all", is_flag=True, help="List the changes of every workspace.")
@click.option("--limit", "-n", type=click.IntRange(min=1), default=20, show_default=True, help="The number to list.")
@click.option("--diff", "show_diff", is_flag=True, help="Show what each change did.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(list_all: bool, limit: int, show_diff: bool, as_json: bool) -> None:
    """List the changes that threadkeeper made in this workspace, newest first."""
    with open_context(is_read_only=True) as context:
        viewer = context.viewer
        entries = context.journal.list_entries(None if list_all else find_workspace_root(os.getcwd()))
        entries = [entry for entry in entries if viewer.can_read(entry.principal, entry.thread_id)][:limit]
        if as_json:
            print_json({"changes": [msgspec.to_builtins(entry) | {"summary": entry.summary.en} for entry in entries]})
            return
        if not entries:
            print_text(
                Text("No changes.", "没有改动记录。")
                if list_all
                else Text(
                    "No changes in this workspace; --all lists every workspace.",
                    "这个工作区没有改动记录，--all 会列出所有工作区的。",
                )
            )
        for entry in entries:
            descriptions = [localize_text(step.describe()) for step in load_steps(context, entry)]
            print_text(_format_entry(entry, descriptions, show_workspace=list_all), dim=entry.state != "applied")
            for description in descriptions if show_diff else ():
                print_description(description)


def _format_entry(entry: JournalEntry, descriptions: list[str], *, show_workspace: bool) -> Text:
    patches = PatchSet("".join(text for text in descriptions if text.startswith("--- ")))
    remarks = [
        f"+{patches.added} -{patches.removed}" if patches else "",
        localize_text(Text("automatic", "自动")) if entry.is_automatic else "",
        "" if entry.state == "applied" else localize_text(CHANGE_STATE_NAMES[entry.state]),
        entry.workspace if show_workspace else "",
    ]
    remarks = list(filter(None, remarks))
    suffix = Text(f" ({', '.join(remarks)})", f"（{'，'.join(remarks)}）") if remarks else Text("", "")
    prefix = f"{entry.id:>4}  {format_local_time(entry.created_at)}  "
    return Text(prefix + entry.summary.en + suffix.en, prefix + entry.summary.zh + suffix.zh)
