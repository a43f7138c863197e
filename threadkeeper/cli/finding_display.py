"""How findings appear in a terminal and in JSON."""

import click

from threadkeeper.cli.output import localize_text, style_line
from threadkeeper.core.findings import Finding, format_fix_command
from threadkeeper.core.formatting import Text
from threadkeeper.core.paths import shorten_path

MAX_BRIEF_EVIDENCE_COUNT = 3
MAX_BRIEF_QUOTE_LENGTH = 160


def print_finding(finding: Finding, *, is_brief: bool = False) -> None:
    color, name = ("yellow", "警告") if finding.severity == "warning" else ("blue", "提示")
    label = style_line(Text(f"{finding.severity} {finding.id}", f"{name} {finding.id}"), fg=color, bold=True)
    click.echo(f"{label} {style_line(finding.kind, bold=True)}")
    click.echo("  " + style_line(finding.message))
    evidence = finding.evidence[:MAX_BRIEF_EVIDENCE_COUNT] if is_brief else finding.evidence
    for number, item in enumerate(evidence, 1):
        path, quote = item.path, localize_text(item.text)
        if is_brief:
            path = shorten_path(path, finding.workspace)
            quote = quote if len(quote) <= MAX_BRIEF_QUOTE_LENGTH else quote[:MAX_BRIEF_QUOTE_LENGTH] + "…"
        click.echo(f"  {number}. {style_line(f'{path}:{item.line}', fg='cyan')}  {style_line(quote, dim=True)}")
    if count := len(finding.evidence) - len(evidence):
        click.echo(
            localize_text(
                Text(
                    f"  and {count} more: threadkeeper show {finding.id}",
                    f"  另有 {count} 处：threadkeeper show {finding.id}",
                )
            )
        )
    if next_step := format_fix_command(finding) or finding.advice:
        click.echo(localize_text(Text("  Fix: ", "  修复：")) + style_line(next_step, fg="green"))


def convert_finding_to_json(finding: Finding) -> dict[str, object]:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "severity": finding.severity,
        "workspace": finding.workspace,
        "message": finding.message.en,
        "evidence": [{"path": item.path, "line": item.line, "quote": item.quote} for item in finding.evidence],
        "fix_command": format_fix_command(finding),
        "advice": finding.advice.en if finding.advice else None,
        "scope": getattr(finding.fix, "scope", None),
        "principal": finding.principal,
        "thread_ids": finding.thread_ids,
        "details": finding.details,
    }
