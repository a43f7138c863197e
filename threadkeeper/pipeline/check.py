"""Runs every detector on some workspaces."""

from collections.abc import Sequence
from typing import NamedTuple

from threadkeeper.core.findings import Finding
from threadkeeper.core.paths import is_within
from threadkeeper.core.principals import Viewer
from threadkeeper.core.threads import Thread
from threadkeeper.core.workspace import find_project_root
from threadkeeper.pipeline.commitments import collect_commitment_findings, update_commitments
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot, collect_configuration_findings
from threadkeeper.pipeline.lifecycle import apply_dismissals, filter_visible_findings, sort_findings
from threadkeeper.pipeline.memory.index import demote_noted_findings
from threadkeeper.pipeline.notifications import publish_findings
from threadkeeper.pipeline.rules import collect_rule_findings
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import collect_thread_findings, load_threads
from threadkeeper.storage.finding_origins import FindingOrigin

# Shares of the remaining time, so that a slow stage cannot starve the later ones.
INDEX_TIME_SHARE = 0.3
RULE_TIME_SHARE = 0.55
CLASSIFICATION_TIME_SHARE = 0.6


class CheckResult(NamedTuple):
    findings: list[Finding]
    """What the viewer may see and has not dismissed, most severe first."""
    snapshots: list[WorkspaceSnapshot]
    is_model_missing: bool
    has_pending_work: bool

    @property
    def is_complete(self) -> bool:
        return not (self.is_model_missing or self.has_pending_work)

    def list_visible_threads(self, viewer: Viewer) -> list[Thread]:
        """Return each thread once, although the worktrees of a project share their threads."""
        threads = (thread for snapshot in self.snapshots for thread in snapshot.threads)
        return list({item.id: item for item in threads if viewer.can_read(item.principal, item.id)}.values())


def run_check(context: Context, workspaces: Sequence[str]) -> CheckResult:
    """Check `workspaces`, which are workspace roots. Excluded ones are skipped."""
    workspaces = _filter_workspaces(context, workspaces)
    threads = load_threads(context, workspaces)
    with context.limit_time(INDEX_TIME_SHARE):
        index_messages(context, threads)
    threads_by_project: dict[str, list[Thread]] = {}
    for thread in threads:
        threads_by_project.setdefault(thread.project, []).append(thread)
    snapshots = [
        build_snapshot(context, workspace, threads_by_project.get(find_project_root(workspace), []))
        for workspace in workspaces
    ]

    with context.limit_time(RULE_TIME_SHARE):
        rule_findings = {snapshot.workspace: collect_rule_findings(context, snapshot) for snapshot in snapshots}
    with context.limit_time(CLASSIFICATION_TIME_SHARE):
        update_commitments(context, threads)

    findings: list[Finding] = []
    reported_keys: set[tuple[str, str]] = set()
    for snapshot in snapshots:
        found = [
            *rule_findings[snapshot.workspace],
            *demote_noted_findings(context, snapshot, collect_commitment_findings(context, snapshot)),
            *collect_thread_findings(context, snapshot),
            *collect_configuration_findings(context, snapshot),
        ]
        origin = FindingOrigin(snapshot.workspace, context.use_model)
        context.finding_origins.record_origin(origin, {finding.id for finding in found})
        publish_findings(context, snapshot, found)
        for finding in apply_dismissals(context, snapshot, found):
            # A user-wide file or a shared thread yields the same finding in several workspaces.
            key = (finding.id, finding.evidence[0].path)
            if key not in reported_keys:
                reported_keys.add(key)
                findings.append(finding)
    return _build_result(context, snapshots, findings)


def check_instruction_files(context: Context, workspaces: Sequence[str]) -> CheckResult:
    """Check only the files inside `workspaces`, so that every clone gets the same result. Nothing is published."""
    snapshots = [build_snapshot(context, workspace, []) for workspace in _filter_workspaces(context, workspaces)]
    findings: list[Finding] = []
    for snapshot in snapshots:
        snapshot.files = [file for file in snapshot.files if is_within(file.path, snapshot.workspace)]
        found = [*collect_rule_findings(context, snapshot), *collect_configuration_findings(context, snapshot)]
        found = [item for item in found if all(is_within(cited.path, snapshot.workspace) for cited in item.evidence)]
        findings += apply_dismissals(context, snapshot, found)
    return _build_result(context, snapshots, findings)


def _filter_workspaces(context: Context, workspaces: Sequence[str]) -> list[str]:
    return [workspace for workspace in dict.fromkeys(workspaces) if not context.config.is_excluded(workspace)]


def _build_result(context: Context, snapshots: list[WorkspaceSnapshot], findings: list[Finding]) -> CheckResult:
    is_model_missing = context.use_model and context.inference is None
    visible_findings = sort_findings(filter_visible_findings(context.viewer, findings, snapshots))
    return CheckResult(visible_findings, snapshots, is_model_missing, context.has_pending_work)
