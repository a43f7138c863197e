"""Silences findings."""

from threadkeeper.actions.changes import ChangeSet
from threadkeeper.actions.steps import Step
from threadkeeper.core.findings import Finding
from threadkeeper.core.formatting import Text, join_sentences
from threadkeeper.core.units import SECONDS_PER_DAY
from threadkeeper.core.workspace import find_project_root
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.dismissals import Dismissal


class DismissalStep(Step, kw_only=True):
    project: str
    finding_id: str
    dismissal: Dismissal
    previous: Dismissal | None

    def apply(self, context: Context) -> None:
        context.dismissals.set_dismissal(self.project, self.finding_id, self.dismissal)
        context.notifications.publications.set_withdrawn(self.project, self.finding_id, True)

    def revert(self, context: Context) -> None:
        context.dismissals.set_dismissal(self.project, self.finding_id, self.previous)
        context.notifications.publications.set_withdrawn(self.project, self.finding_id, False)


def plan_dismissal(context: Context, findings: list[Finding], *, days: float | None, is_by_agent: bool) -> ChangeSet:
    """Silence `findings` for `days`, or permanently. A dismissal by the agent only demotes them to hints."""
    dismissal = Dismissal(None if days is None else context.now + days * SECONDS_PER_DAY, is_by_agent)
    steps: list[Step] = []
    for finding in findings:
        project = find_project_root(finding.workspace)
        previous = context.dismissals.get_dismissals(project, context.now).get(finding.id)
        steps.append(DismissalStep(project=project, finding_id=finding.id, dismissal=dismissal, previous=previous))
    ids = ", ".join(finding.id for finding in findings)
    action = Text(f"Demote {ids}", f"把 {ids} 降为提示") if is_by_agent else Text(f"Dismiss {ids}", f"忽略 {ids}")
    summary = action if days is None else join_sentences(action, Text(f"for {days:g} days", f"，为期 {days:g} 天"))
    return ChangeSet(summary=summary, workspace=findings[0].workspace, steps=steps)
