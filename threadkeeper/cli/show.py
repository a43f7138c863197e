"""The `show` command."""

import os

import click

from threadkeeper.cli.completion import complete_finding_id
from threadkeeper.cli.finding_display import convert_finding_to_json, print_finding
from threadkeeper.cli.output import open_context, print_json, print_text
from threadkeeper.core.findings import PersistLesson
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.pipeline.lookup import resolve_findings


@click.command("show")
@click.argument("finding_id", metavar="ID", shell_complete=complete_finding_id)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(finding_id: str, as_json: bool) -> None:
    """Print a finding in full, with all its evidence."""
    with open_context() as context:
        [finding] = resolve_findings(context, [finding_id], find_workspace_root(os.getcwd()))
        if as_json:
            print_json(convert_finding_to_json(finding))
            return
        print_finding(context, finding)
        if isinstance(finding.fix, PersistLesson):
            print_text(f"  Proposed rule ({finding.fix.scope} scope): {finding.fix.text}")
        for name, value in finding.details.items():
            if value is not None:
                print_text(f"  {name}: {round(value, 4) if isinstance(value, float) else value}", dim=True)
