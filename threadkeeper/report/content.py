"""Collects what the report shows, as the viewer may see it."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from threadkeeper.actions.fix import FixOptions, plan_fix
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.findings import Finding, RemoveStatement, RotateThread, format_fix_command
from threadkeeper.core.formatting import Text, convert_to_text
from threadkeeper.core.notes import Note
from threadkeeper.core.threads import Thread
from threadkeeper.detectors.compaction_cost import CompactionTotals, compute_compaction_totals
from threadkeeper.pipeline.check import CheckResult, run_check
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.memory.view import MemoryView, load_memory
from threadkeeper.report.chart import GrowthChart, build_growth_chart

MAX_CHART_COUNT = 12
MAX_FINDING_COUNT = 200
MAX_DIFF_COUNT = 20
"""Each diff simulates what every runtime would load."""
MAX_DIFF_LINE_COUNT = 6000
"""A diff parses its files several times, so the lines of all the diffs' files are limited too."""
MAX_NOTE_COUNT = 300


class Proposal(NamedTuple):
    command: str
    diff: str = ""
    refusal: Text | None = None


class FindingEntry(NamedTuple):
    finding: Finding
    proposals: list[Proposal]


class ThreadEntry(NamedTuple):
    thread: Thread
    chart: GrowthChart
    totals: CompactionTotals


class ReportContent(NamedTuple):
    workspaces: Sequence[str]
    created_at: float
    is_complete: bool
    warning_count: int
    finding_count: int
    findings: list[FindingEntry]
    threads: list[Thread]
    largest_threads: list[ThreadEntry]
    compaction_totals: CompactionTotals
    memory: MemoryView
    shown_notes: list[Note]


def collect_content(context: Context, workspaces: Sequence[str]) -> ReportContent:
    result = run_check(context, workspaces)
    threads = result.list_visible_threads(context.viewer)
    rotation_times = context.thread_records.get_rotation_times()
    largest_threads = [
        ThreadEntry(
            thread, build_growth_chart(thread, rotation_times.get(thread.id)), compute_compaction_totals(thread)
        )
        for thread in sorted(threads, key=lambda thread: -thread.size_bytes)[:MAX_CHART_COUNT]
    ]
    memory = load_memory(context, workspaces[0] if len(workspaces) == 1 else None)
    cited_ids = {note_id for entry in memory.profile for note_id in entry.note_ids}
    notes = sorted(memory.notes, key=lambda note: (note.id not in cited_ids, -note.last_said_at))
    diff_count = _count_diffs(result)
    return ReportContent(
        workspaces=[snapshot.workspace for snapshot in result.snapshots],
        created_at=context.now,
        is_complete=result.is_complete,
        warning_count=sum(finding.severity == "warning" for finding in result.findings),
        finding_count=len(result.findings),
        findings=[
            FindingEntry(finding, _build_proposals(context, finding, with_diff=index < diff_count))
            for index, finding in enumerate(result.findings[:MAX_FINDING_COUNT])
        ],
        threads=threads,
        largest_threads=largest_threads,
        compaction_totals=_sum_compaction_totals(threads),
        memory=memory,
        shown_notes=notes[:MAX_NOTE_COUNT],
    )


def _count_diffs(result: CheckResult) -> int:
    """Return how many of the first findings get a diff. The first always does."""
    line_counts = {file.path: file.text.count("\n") for snapshot in result.snapshots for file in snapshot.files}
    totals = itertools.accumulate(
        sum(line_counts.get(path, 0) for path in {item.path for item in finding.evidence}) if finding.fix else 0
        for finding in result.findings[:MAX_DIFF_COUNT]
    )
    return max(sum(total <= MAX_DIFF_LINE_COUNT for total in totals), 1)


def _build_proposals(context: Context, finding: Finding, *, with_diff: bool) -> list[Proposal]:
    """Return the finding's fix, or one for each rule that could survive a conflict."""
    if finding.fix is None:
        return []
    choices: Sequence[int | None] = [None]
    if isinstance(finding.fix, RemoveStatement) and finding.fix.outdated_index is None:
        choices = range(1, len(finding.fix.statements) + 1)
    proposals = []
    for keep in choices:
        proposal = Proposal(format_fix_command(finding, keep) or "")
        if with_diff and not isinstance(finding.fix, RotateThread):
            try:
                steps = plan_fix(context, finding, FixOptions(keep=keep)).steps
                proposal = proposal._replace(diff="".join(convert_to_text(step.describe()).en for step in steps))
            except ThreadkeeperError as error:
                proposal = proposal._replace(refusal=error.text)
        proposals.append(proposal)
    return proposals


def _sum_compaction_totals(threads: list[Thread]) -> CompactionTotals:
    totals = [compute_compaction_totals(thread) for thread in threads if thread.compaction_count]
    costs = [total.cost_usd for total in totals if total.cost_usd is not None]
    return CompactionTotals(
        duration_seconds=sum(total.duration_seconds for total in totals),
        is_duration_estimated=any(total.is_duration_estimated for total in totals),
        tokens=sum(total.tokens for total in totals),
        cost_usd=sum(costs) if costs or not totals else None,
        is_cost_estimated=any(total.is_cost_estimated or total.cost_usd is None for total in totals),
    )
