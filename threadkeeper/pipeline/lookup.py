"""Resolves finding IDs to the current findings."""

import os
import time
from collections.abc import Sequence

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.findings import Finding
from threadkeeper.core.formatting import Text
from threadkeeper.pipeline.check import run_check
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.finding_origins import FindingOrigin

# A reported finding is already cached, so a lookup need not wait for the backlog.
LOOKUP_TIMEOUT_SECONDS = 15


def resolve_findings(context: Context, finding_ids: Sequence[str], current_workspace: str) -> list[Finding]:
    """Recompute the findings with `finding_ids`, in the workspace and the mode in which each was reported."""
    findings_by_origin: dict[FindingOrigin, dict[str, Finding]] = {}
    findings = []
    for finding_id in dict.fromkeys(map(str.lower, finding_ids)):
        origin = _select_origin(context, finding_id, current_workspace)
        if origin not in findings_by_origin:
            findings_by_origin[origin] = _recompute_findings(context, origin)
        if finding_id not in findings_by_origin[origin]:
            raise ThreadkeeperError(
                Text(
                    f"no open finding has the ID {finding_id}; `threadkeeper check --hints` lists them",
                    f"没有 ID 为 {finding_id} 的待处理发现，`threadkeeper check --hints` 会列出全部",
                )
            )
        findings.append(findings_by_origin[origin][finding_id])
    return findings


def _select_origin(context: Context, finding_id: str, current_workspace: str) -> FindingOrigin:
    origins = [origin for origin in context.finding_origins.list_origins(finding_id) if os.path.isdir(origin.workspace)]
    origins = [origin for origin in origins if origin.workspace == current_workspace] or origins
    if len(origins) > 1:
        workspaces = ", ".join(origin.workspace for origin in origins)
        raise ThreadkeeperError(f"{finding_id} was reported in several workspaces; run this in one of {workspaces}")
    return origins[0] if origins else FindingOrigin(current_workspace, context.use_model)


def _recompute_findings(context: Context, origin: FindingOrigin) -> dict[str, Finding]:
    lookup_context = Context(use_model=origin.used_model, progress=context.progress)
    lookup_context.calling_thread_id = context.calling_thread_id
    lookup_context.set_deadline(time.monotonic() + LOOKUP_TIMEOUT_SECONDS)
    return {finding.id: finding for finding in run_check(lookup_context, [origin.workspace]).findings}
