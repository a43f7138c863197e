"""Which findings are reported, to whom and in what order."""

import typing
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

import msgspec

from threadkeeper.core.config import Suppression
from threadkeeper.core.findings import Finding, FindingKind
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.principals import Viewer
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


def filter_visible_findings(viewer: Viewer, findings: Iterable[Finding]) -> list[Finding]:
    """A viewer who is not an owner sees only the findings about their own words and threads."""
    return [
        finding
        for finding in findings
        if viewer.is_owner
        or (
            finding.principal is not None
            and all(viewer.can_read(finding.principal, thread_id) for thread_id in finding.thread_ids or ("",))
        )
    ]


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
