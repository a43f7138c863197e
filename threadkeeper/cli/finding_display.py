"""How findings appear in a terminal and in JSON."""

import os

import click
import msgspec

from threadkeeper.cli.output import style_line
from threadkeeper.core.findings import Finding, format_fix_command
from threadkeeper.core.paths import shorten_path
from threadkeeper.pipeline.context import Context

MAX_BRIEF_EVIDENCE_COUNT = 3
MAX_BRIEF_QUOTE_LENGTH = 160


def is_chinese_output(context: Context) -> bool:
    if context.config.language != "auto":
        return context.config.language == "zh"
    return (os.environ.get("LC_ALL") or os.environ.get("LANG", "")).startswith("zh")


def print_finding(context: Context, finding: Finding, *, is_brief: bool = False) -> None:
    color = "yellow" if finding.severity == "warning" else "blue"
    label = style_line(f"{finding.severity} {finding.id}", fg=color, bold=True)
    click.echo(f"{label} {style_line(finding.kind, bold=True)}")
    click.echo("  " + style_line(finding.message_zh if is_chinese_output(context) else finding.message))
    evidence = finding.evidence[:MAX_BRIEF_EVIDENCE_COUNT] if is_brief else finding.evidence
    for number, item in enumerate(evidence, 1):
        path, quote = item.path, item.quote
        if is_brief:
            path = shorten_path(path, finding.workspace)
            quote = quote if len(quote) <= MAX_BRIEF_QUOTE_LENGTH else quote[:MAX_BRIEF_QUOTE_LENGTH] + "…"
        click.echo(f"  {number}. {style_line(f'{path}:{item.line}', fg='cyan')}  {style_line(quote, dim=True)}")
    if len(evidence) < len(finding.evidence):
        click.echo(f"  and {len(finding.evidence) - len(evidence)} more: threadkeeper show {finding.id}")
    if next_step := format_fix_command(finding) or finding.advice:
        click.echo(f"  Fix: {style_line(next_step, fg='green')}")


def convert_finding_to_json(finding: Finding) -> dict[str, object]:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "severity": finding.severity,
        "workspace": finding.workspace,
        "message": finding.message,
        "evidence": msgspec.to_builtins(finding.evidence),
        "fix_command": format_fix_command(finding),
        "advice": finding.advice or None,
        "scope": getattr(finding.fix, "scope", None),
        "principal": finding.principal,
        "thread_ids": finding.thread_ids,
        "details": finding.details,
    }
