"""Which findings are reported, to whom and in what order."""

import typing
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

import msgspec

from threadkeeper.core.config import Suppression
from threadkeeper.core.findings import Finding, FindingKind
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL, Viewer
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot

KINDS_BY_SEVERITY: tuple[FindingKind, ...] = typing.get_args(FindingKind.__value__)


def apply_dismissals(context: Context, snapshot: WorkspaceSnapshot, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Drop what the user dismissed or the team suppressed, and demote what the agent dismissed."""
    dismissals = context.dismissals.get_dismissals(snapshot.project, context.now)
    for finding in findings:
        if any(_matches_suppression(finding, suppression) for suppression in snapshot.config.suppress):
            continue
        if (dismissal := dismissals.get(finding.id)) is None:
            yield finding
        elif dismissal.is_by_agent:
            yield msgspec.structs.replace(finding, severity="hint")


def filter_visible_findings(
    viewer: Viewer, findings: Iterable[Finding], snapshots: Iterable[WorkspaceSnapshot]
) -> list[Finding]:
    """A viewer who is not an owner sees the findings about their own words and threads.

    A headless run, which hooks remind of the workspace's files, also sees the findings that cite only the team's.
    """
    files = (file for snapshot in snapshots for file in snapshot.files)
    team_paths = {file.path for file in files if file.layer == "project" and not file.is_owner_only}

    def is_visible(finding: Finding) -> bool:
        if finding.principal is None:
            return viewer.principal == UNKNOWN_PRINCIPAL and all(item.path in team_paths for item in finding.evidence)
        return all(viewer.can_read(finding.principal, thread_id) for thread_id in finding.thread_ids or ("",))

    return [finding for finding in findings if viewer.is_owner or is_visible(finding)]


def sort_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Warnings come first. Within a severity the kinds alternate, so that the first few show every kind of problem."""
    counts: dict[tuple[str, str], int] = {}
    ranked = []
    for finding in sorted(findings, key=lambda finding: -finding.occurred_at):
        group = (finding.severity, finding.kind)
        counts[group] = counts.get(group, 0) + 1
        ranked.append(((finding.severity != "warning", counts[group], KINDS_BY_SEVERITY.index(finding.kind)), finding))
    return [finding for _, finding in sorted(ranked, key=lambda item: item[0])]


def _matches_suppression(finding: Finding, suppression: Suppression) -> bool:
    return (
        suppression.id in (None, finding.id)
        and suppression.kind in (None, finding.kind)
        and (
            suppression.path is None
            or any(
                fnmatchcase(shorten_path(item.path, finding.workspace), suppression.path) for item in finding.evidence
            )
        )
    )
