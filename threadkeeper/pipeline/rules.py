"""Runs the detectors of conflicting, superseded, duplicate and expired rules, and caches their findings."""

from datetime import date

from msgspec.structs import replace

from threadkeeper.core.findings import Finding, RemoveStatement
from threadkeeper.core.instructions import Statement
from threadkeeper.core.redaction import redact_secrets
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

        findings, is_complete = detect_rule_findings(context, snapshot, today)
        if not is_complete:
            raise _IncompleteResultError(findings)
        return [_remove_secrets(finding) for finding in findings]

    name = f"rules:{model_version is not None}:{snapshot.workspace}"
    inputs = (snapshot.fingerprint, today, model_version, context.config.anthropic)
    try:
        findings = context.result_cache.get_or_compute(name, inputs, list[Finding], compute_findings)
    except _IncompleteResultError as error:
        return error.findings
    return [_restore_statements(finding, snapshot) for finding in findings]


def _remove_secrets(finding: Finding) -> Finding:
    """Reduce each statement of the fix that holds a secret to its location, because the cache must not store one."""
    if not isinstance(finding.fix, RemoveStatement):
        return finding
    statements = tuple(
        replace(statement, text="", headings=(), lead_ins=(), comment="") if _has_secret(statement) else statement
        for statement in finding.fix.statements
    )
    return replace(finding, fix=replace(finding.fix, statements=statements))


def _has_secret(statement: Statement) -> bool:
    texts = (statement.text, statement.comment, *statement.headings, *statement.lead_ins)
    return any(redact_secrets(text) != text for text in texts)


def _restore_statements(finding: Finding, snapshot: WorkspaceSnapshot) -> Finding:
    if not isinstance(finding.fix, RemoveStatement) or all(statement.text for statement in finding.fix.statements):
        return finding
    originals = {(statement.path, statement.start): statement for statement in snapshot.statements}
    statements = tuple(originals[statement.path, statement.start] for statement in finding.fix.statements)
    return replace(finding, fix=replace(finding.fix, statements=statements))
