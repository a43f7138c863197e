"""Selects the lessons that a rotation carries over."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from threadkeeper.core.findings import Finding, PersistLesson
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL, is_owner
from threadkeeper.core.threads import Thread
from threadkeeper.pipeline.commitments import collect_commitment_findings
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.instructions import build_snapshot
from threadkeeper.storage.dismissals import Dismissal


class Lesson(NamedTuple):
    finding_id: str
    text: str
    finding: Finding | None
    """None if the commitment could not be compared with the instruction files, as without the model."""

    @property
    def fix(self) -> PersistLesson | None:
        return self.finding.fix if self.finding and isinstance(self.finding.fix, PersistLesson) else None


def can_inherit_words(context: Context, thread: Thread, principal: str) -> bool:
    """Return whether the successor of `thread` may receive what `principal` said in it or in its predecessors."""
    owners = context.config.owner_names
    is_owners_thread = is_owner(thread.principal, owners)
    return (
        thread.is_group
        or principal == thread.principal
        or (is_owners_thread and (principal == UNKNOWN_PRINCIPAL or is_owner(principal, owners)))
    )


def collect_lessons(context: Context, thread: Thread, project_threads: Sequence[Thread], runtime: str) -> list[Lesson]:
    """Return the commitments of `thread` and its predecessors that no file of `runtime` states, most confident first.

    They come from the commitment store and never from an earlier handoff, so any number of rotations carries each once.
    """
    successor = replace(thread, runtime=runtime, updated_at=context.now, is_rotated=False)
    snapshot = build_snapshot(context, thread.workspace, [successor, *project_threads])
    findings = {finding.id: finding for finding in collect_commitment_findings(context, snapshot)}
    dismissals = context.dismissals.get_dismissals(thread.project, context.now)
    lineage = set(context.thread_records.get_lineage(thread.id))
    lessons: dict[str, Lesson] = {}
    for commitment in sorted(context.commitments.list_commitments(thread.project), key=lambda item: -item.confidence):
        finding = findings.get(commitment.finding_id)
        if (
            (finding or commitment.state == "open")
            and commitment.is_trusted
            and not lineage.isdisjoint(commitment.thread_ids)
            # A commitment that was also made elsewhere may quote words that the group has not read.
            and (not thread.is_group or lineage.issuperset(commitment.thread_ids))
            and can_inherit_words(context, thread, commitment.principal)
            and dismissals.get(commitment.finding_id) != Dismissal(expires_at=None, is_by_agent=False)
        ):
            text = str(finding.details["lesson"]) if finding else commitment.text
            lessons.setdefault(text.casefold(), Lesson(commitment.finding_id, text, finding))
    return list(lessons.values())
