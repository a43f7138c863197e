"""Runs the detectors of conflicting, superseded, duplicate and expired rules, and caches their findings."""

import functools
from collections.abc import Callable
from datetime import date

from msgspec.structs import replace

from threadkeeper.core.findings import Finding, RemoveStatement
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import Statement
from threadkeeper.pipeline.cached_statements import redact_statement, restore_statement
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


class _IncompleteResultError(Exception):
    """Carries findings that must not be cached, because some work is left."""

    def __init__(self, findings: list[Finding]) -> None:
        self.findings = findings


def collect_rule_findings(context: Context, snapshot: WorkspaceSnapshot) -> list[Finding]:
    """Return the findings. Past `context.deadline`, return those that need no further inference."""
    if not snapshot.files:
        return []
    today = date.fromtimestamp(context.now)
    model_version = context.inference.version if context.inference else None

    def compute_findings() -> list[Finding]:
        from threadkeeper.pipeline.rule_detection import detect_rule_findings

        with context.report_inference_progress(Text("Comparing rules", "正在比较规则")):
            findings, is_complete = detect_rule_findings(context, snapshot, today)
        if not is_complete:
            raise _IncompleteResultError(findings)
        return [_map_statements(finding, redact_statement) for finding in findings]

    name = f"rules:{model_version is not None}:{snapshot.workspace}"
    inputs = (snapshot.fingerprint, today, model_version, context.config.anthropic)
    try:
        findings = context.result_cache.get_or_compute(name, inputs, list[Finding], compute_findings)
    except _IncompleteResultError as error:
        return error.findings
    return [_map_statements(finding, functools.partial(restore_statement, snapshot)) for finding in findings]


def _map_statements(finding: Finding, transform: Callable[[Statement], Statement]) -> Finding:
    if not isinstance(finding.fix, RemoveStatement):
        return finding
    return replace(finding, fix=replace(finding.fix, statements=tuple(map(transform, finding.fix.statements))))
