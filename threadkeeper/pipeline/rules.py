"""Runs the detectors of conflicting, superseded, duplicate and expired rules, and caches their findings."""

import functools
import math
import time
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from threadkeeper.core.findings import Finding, RemoveStatement
from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import Statement
from threadkeeper.pipeline.cached_statements import redact_statement, restore_statement
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot

MIN_RESUME_FACTOR = 2
"""An incomplete result is recomputed only if the remaining time is this multiple of its `preparation_seconds`."""
CHARACTERS_PER_SECOND = 300_000
"""The approximate throughput of parsing and of the comparison by wording, which a deadline cannot interrupt."""


class _RuleResult(NamedTuple):
    findings: list[Finding]
    is_complete: bool
    preparation_seconds: float | None
    """The duration of the comparison by wording, which completing the result repeats. None if it has not run."""


def collect_rule_findings(context: Context, snapshot: WorkspaceSnapshot) -> list[Finding]:
    """Return the findings. If `context.deadline` allows no more, return those that are known so far."""
    if not snapshot.files:
        return []
    today = date.fromtimestamp(context.now)
    model_version = context.inference.version if context.inference else None

    def update_result(previous: _RuleResult | None) -> _RuleResult:
        if previous and previous.is_complete:
            return previous
        remaining_seconds = math.inf if context.deadline is None else context.deadline - time.monotonic()
        if remaining_seconds < _estimate_required_seconds(context, snapshot, previous):
            context.has_pending_work = True
            return previous or _RuleResult([], is_complete=False, preparation_seconds=None)
        from threadkeeper.pipeline.rule_detection import detect_rule_findings

        with context.report_inference_progress(Text("Comparing rules", "正在比较规则")):
            findings, is_complete, preparation_seconds = detect_rule_findings(context, snapshot, today)
        redacted = [_map_statements(finding, redact_statement) for finding in findings]
        return _RuleResult(redacted, is_complete, preparation_seconds)

    name = f"rules:{model_version is not None}:{snapshot.workspace}"
    inputs = (snapshot.fingerprint, today, model_version, context.config.anthropic)
    result = context.result_cache.update_result(name, inputs, _RuleResult, update_result)
    return [_map_statements(finding, functools.partial(restore_statement, snapshot)) for finding in result.findings]


def _estimate_required_seconds(context: Context, snapshot: WorkspaceSnapshot, previous: _RuleResult | None) -> float:
    """Return the remaining time below which the comparison is left to the worker, whose timeout grows."""
    if previous and previous.preparation_seconds is not None:
        return MIN_RESUME_FACTOR * previous.preparation_seconds
    seconds = sum(len(file.text) for file in snapshot.files) / CHARACTERS_PER_SECOND
    # The worker computes no result for `--no-model`, and a short comparison is worth a late answer.
    return seconds if context.use_model and seconds > 1 else -math.inf


def _map_statements(finding: Finding, transform: Callable[[Statement], Statement]) -> Finding:
    if not isinstance(finding.fix, RemoveStatement):
        return finding
    return replace(finding, fix=replace(finding.fix, statements=tuple(map(transform, finding.fix.statements))))
