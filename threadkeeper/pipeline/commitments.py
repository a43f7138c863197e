"""Keeps the stored commitments up to date, and reports those that no loaded file states."""

import functools
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from threadkeeper.core.commitments import Assessment, Commitment, hash_text
from threadkeeper.core.findings import Finding
from threadkeeper.core.instructions import Statement
from threadkeeper.core.threads import Thread
from threadkeeper.detectors.commitments import thresholds
from threadkeeper.detectors.unpersisted_commitment import Environment, detect_unpersisted_commitments
from threadkeeper.inference.engine import InferenceTimeoutError
from threadkeeper.pipeline.cached_statements import redact_statement, restore_statement
from threadkeeper.pipeline.commitment_backlog import Backlog
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot


def update_commitments(context: Context, threads: Sequence[Thread]) -> None:
    """Classify the new exchanges of `threads`, whose messages are indexed."""
    if not threads:
        return
    try:
        Backlog(context, threads).classify_exchanges()
    except InferenceTimeoutError:
        context.has_pending_work = True
    context.progress.close()
    store = context.commitments
    store.update_abandoned({thread.id for thread in threads}, context.index.get_abandoned_message_ids(threads))
    store.update_unknown_principals({thread.id: thread.principal for thread in threads})


def collect_commitment_findings(context: Context, snapshot: WorkspaceSnapshot) -> list[Finding]:
    """Return the project's findings, and close the commitments that are persisted or retracted.

    Without the model, only claimed saves are assessed. A preference that several projects share has the same finding
    ID in each of them.
    """
    store = context.commitments
    commitments = _load_commitments(context, snapshot.project)
    if not commitments:
        return []
    assessments = _assess_commitments(context, snapshot, list(commitments.values()))
    _record_assessments(context, commitments, assessments)
    if not context.has_pending_work and (updated := _load_commitments(context, snapshot.project)) != commitments:
        # A changed state invalidates the cached result, and the next `check` must not have to recompute it.
        _assess_commitments(context, snapshot, list(updated.values()))
    open_commitments = [commitments[item.commitment_id] for item in assessments if item.state == "open"]
    if _adjudicate_commitments(context, open_commitments):
        return collect_commitment_findings(context, snapshot)
    relatives = [
        relative
        for relative in store.list_relatives(snapshot.project)
        if relative.state != "retracted" and not context.config.is_excluded(relative.project)
    ]
    environment = Environment(snapshot.workspace, context.config.owner_names, store.get_first_run_time(), context.now)
    return list(detect_unpersisted_commitments(commitments, assessments, relatives, environment))


def assess_commitments(context: Context, snapshot: WorkspaceSnapshot) -> list[Assessment]:
    """Return how each of the project's commitments that is not retracted stands against the instruction files."""
    return _assess_commitments(context, snapshot, list(_load_commitments(context, snapshot.project).values()))


def _load_commitments(context: Context, project: str) -> dict[str, Commitment]:
    return {
        commitment.id: commitment
        for commitment in context.commitments.list_commitments(project)
        if commitment.state != "retracted"
        and (context.inference or commitment.is_save_claimed)
        and not context.excluded_thread_ids.issuperset(commitment.thread_ids)
    }


def _adjudicate_commitments(context: Context, commitments: list[Commitment]) -> bool:
    """Have the Anthropic back end decide and reword `commitments`. Return whether any of them changed."""
    # A cloned repository must not spend the user's budget.
    pending = [item for item in commitments if item.is_trusted and not item.representative.is_adjudicated]
    if not pending or context.adjudicator is None:
        return False
    is_changed = False
    for commitment in pending:
        occurrence = commitment.representative
        verdict = context.adjudicator.judge_durability(" ".join(occurrence.sentences), occurrence.promise)
        if verdict is None:
            continue
        if verdict.is_durable:
            occurrence = replace(occurrence, confidence=1.0, rule=verdict.rule)
        elif occurrence.confidence < thresholds.CERTAIN_CONFIDENCE:
            occurrence = replace(occurrence, confidence=thresholds.HINT_CONFIDENCE)
        context.commitments.replace_occurrence(commitment.project, replace(occurrence, is_adjudicated=True))
        is_changed = True
    return is_changed


def _assess_commitments(
    context: Context, snapshot: WorkspaceSnapshot, commitments: list[Commitment]
) -> list[Assessment]:
    """At the deadline, return the assessments that are complete."""
    retractions = context.commitments.list_retractions(snapshot.project)
    runtimes = tuple(sorted({thread.runtime for thread in snapshot.threads if thread.is_active(context.now)}))
    model_version = context.inference.version if context.inference else ""
    assessments: list[Assessment] = []

    def compute_assessments() -> list[Assessment]:
        from threadkeeper.detectors.commitments.assessment import Assessor
        from threadkeeper.pipeline.repository.rule_history import RuleHistory

        get_commit_time = RuleHistory(snapshot.workspace, snapshot.files).get_commit_time
        assessor = Assessor(snapshot.files, snapshot.statements, runtimes, get_commit_time, context.inference)
        for assessment in assessor.assess_commitments(commitments, retractions):
            assessments.append(assessment)  # noqa: PERF402 (a timeout must keep the earlier items)
        return [_map_rules(assessment, redact_statement) for assessment in assessments]

    name = f"commitments {bool(model_version)} {snapshot.workspace}"
    inputs = (snapshot.fingerprint, commitments, retractions, runtimes, model_version)
    try:
        cached = context.result_cache.get_or_compute(name, inputs, list[Assessment], compute_assessments)
    except InferenceTimeoutError:
        context.has_pending_work = True
        return assessments
    return [_map_rules(assessment, functools.partial(restore_statement, snapshot)) for assessment in cached]


def _map_rules(assessment: Assessment, transform: Callable[[Statement], Statement]) -> Assessment:
    stating, contradicting = assessment.stating_rule, assessment.contradicting_rule
    return replace(
        assessment,
        stating_rule=stating and transform(stating),
        similar_rule=assessment.similar_rule and transform(assessment.similar_rule),
        contradicting_rule=contradicting and transform(contradicting),
    )


def _record_assessments(context: Context, commitments: dict[str, Commitment], assessments: list[Assessment]) -> None:
    for assessment in assessments:
        commitment, rule = commitments[assessment.commitment_id], assessment.contradicting_rule
        if assessment.state != commitment.state:
            context.commitments.set_state([commitment.id], assessment.state)
        if rule and assessment.is_rule_older and commitment.overturned_rule != hash_text(rule.text):
            context.commitments.record_overturned_rule(commitment.id, hash_text(rule.text))
