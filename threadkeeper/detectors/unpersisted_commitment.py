"""Reports durable items that no loaded file states, and persisted rules that the user had to repeat."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from threadkeeper.core.commitments import Assessment, Commitment, format_lesson
from threadkeeper.core.findings import Evidence, Finding, PersistLesson, build_evidence, compute_short_id
from threadkeeper.core.formatting import Text, join_sentences
from threadkeeper.core.instructions import Scope, Statement
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.principals import UNKNOWN_PRINCIPAL, is_owner
from threadkeeper.detectors.commitments import thresholds

_NON_OWNER_ADVICE = Text(
    "Only an owner's words are proposed for instruction files. Write the rule yourself, "
    "or list the principal under `owners` in your config.",
    "只有所有者说的话才会建议写入指令文件。请自己写这条规则，或者把该用户加入配置的 `owners`。",
)
_RECURRENCE_ADVICE = Text(
    "Make the rule more specific, move it nearer to the top of the file, or enforce it with a hook.",
    "把规则写得更具体、移到文件靠前的位置，或者用钩子强制执行。",
)


class Environment(NamedTuple):
    workspace: str
    owners: tuple[str, ...]
    first_run_time: float
    now: float


class _Explanation(NamedTuple):
    cause: str
    message: Text


def detect_unpersisted_commitments(
    commitments: Mapping[str, Commitment],
    assessments: Sequence[Assessment],
    relatives: Sequence[Commitment],
    environment: Environment,
) -> Iterator[Finding]:
    """Yield the findings of `assessments`. `relatives` are the same preferences in other projects."""
    for assessment in assessments:
        commitment = commitments[assessment.commitment_id]
        if assessment.missing_runtimes:
            family = [commitment, *(item for item in relatives if item.family_id == commitment.family_id)]
            yield _build_finding(family, assessment, environment)
        elif assessment.is_recurring and environment.now - commitment.last_said_at < thresholds.STALE_SECONDS:
            yield _build_recurrence_hint(commitment, assessment, environment.workspace)


def _build_finding(family: list[Commitment], assessment: Assessment, environment: Environment) -> Finding:
    commitment = family[0]
    rule = assessment.stating_rule or assessment.similar_rule or assessment.contradicting_rule
    explanation = _explain_assessment(commitment, assessment, environment.workspace)
    occurrence_count = sum(len(member.occurrences) for member in family)
    # `fix` asks the owner whether the words of a headless run are their own.
    is_fixable = commitment.principal == UNKNOWN_PRINCIPAL or is_owner(commitment.principal, environment.owners)
    lesson = _build_lesson(family, assessment)
    return Finding(
        id=commitment.finding_id,
        kind="unpersisted-commitment",
        severity="warning" if _is_warning(family, assessment, environment) else "hint",
        workspace=environment.workspace,
        message=join_sentences(explanation.message, *_describe_repetition(occurrence_count, len(family))),
        evidence=_build_evidence(family, rule),
        fix=lesson if is_fixable else None,
        advice=None if is_fixable else _NON_OWNER_ADVICE,
        principal=commitment.principal,
        thread_ids=tuple(dict.fromkeys(thread_id for member in family for thread_id in member.thread_ids)),
        is_trusted=commitment.is_trusted,
        occurred_at=max(member.last_said_at for member in family),
        details={
            "commitment_id": commitment.id,
            "lesson": lesson.text,
            "scope": lesson.scope,
            "cause": explanation.cause,
            "confidence": commitment.confidence,
            "occurrence_count": occurrence_count,
        },
    )


def _is_warning(family: list[Commitment], assessment: Assessment, environment: Environment) -> bool:
    commitment = family[0]
    is_said_once = len(family) == len(commitment.occurrences) == 1
    is_stale = commitment.last_said_at < environment.first_run_time - thresholds.STALE_SECONDS
    if is_said_once and is_stale and commitment.is_trusted:
        return False
    if assessment.is_disputed:
        return False
    if assessment.similar_rule or (assessment.contradicting_rule and not assessment.is_rule_older):
        return False
    if commitment.occurrences[-1].is_recalled and not assessment.contradicting_rule:
        return False  # The agent probably read it in a wording that the model does not match.
    # A repetition, and a rule on the same subject, are independent evidence that the item is durable.
    if assessment.contradicting_rule or assessment.is_partial:
        return commitment.confidence >= thresholds.CORROBORATED_CONFIDENCE
    is_repeated = len(commitment.occurrences) > 1
    return commitment.confidence >= (thresholds.REPEATED_CONFIDENCE if is_repeated else thresholds.WARNING_CONFIDENCE)


def _build_lesson(family: list[Commitment], assessment: Assessment) -> PersistLesson:
    occurrence = family[0].representative
    text = occurrence.text
    if assessment.stated_claims and not occurrence.rule:
        claims = tuple(claim for index, claim in enumerate(occurrence.claims) if index not in assessment.stated_claims)
        text = format_lesson(claims, "")
    # A private file does not load in a group chat.
    is_group = family[0].is_group
    scope: Scope = "user" if len(family) > 1 else "team" if is_group else "project"
    rule = assessment.contradicting_rule if assessment.is_rule_older else None
    replaceable_layers = ("user", "project", "local", "memory") if scope == "user" else ("project", "local", "memory")
    return PersistLesson(
        commitment_ids=tuple(member.id for member in family),
        text=text,
        runtimes=assessment.missing_runtimes,
        scope=scope,
        replaces=rule if rule and rule.layer in replaceable_layers else None,
        is_group=is_group,
    )


def _explain_assessment(commitment: Commitment, assessment: Assessment, workspace: str) -> _Explanation:
    if rule := assessment.stating_rule:
        path, runtimes = shorten_path(rule.path, workspace), ", ".join(assessment.missing_runtimes)
        return _Explanation(
            "other-runtime",
            Text(
                f"This is saved only in {path}, which {runtimes} does not load.",
                f"这条约定只写在 {path} 里，而 {runtimes} 不会加载它。",
            ),
        )
    if rule := assessment.contradicting_rule:
        location = f"{shorten_path(rule.path, workspace)}:{rule.line}"
        if assessment.is_rule_older:
            return _Explanation(
                "overturned-rule",
                Text(
                    f"The conversation overturned the rule at {location}, which still loads.",
                    f"对话已经推翻了 {location} 的规则，但它仍在加载。",
                ),
            )
        return _Explanation(
            "newer-rule",
            Text(
                f"No loaded file states this, and the rule at {location}, which may be newer, contradicts it.",
                f"没有已加载的文件写着这条约定，而且 {location} 的规则与它矛盾，那条规则可能更新。",
            ),
        )
    if rule := assessment.similar_rule:
        location = f"{shorten_path(rule.path, workspace)}:{rule.line}"
        return _Explanation(
            "similar-rule",
            Text(
                f"The rule at {location} may already state this. If it does not, a new thread will not know it.",
                f"{location} 的规则可能已经写了这条约定；如果没有，新线程不会知道。",
            ),
        )
    if assessment.is_partial:
        return _Explanation(
            "partial", Text("The loaded files state only a part of this.", "已加载的文件只写了这条约定的一部分。")
        )
    return _explain_missing_save(commitment, assessment, workspace)


def _explain_missing_save(commitment: Commitment, assessment: Assessment, workspace: str) -> _Explanation:
    claimed = next((item for item in reversed(commitment.occurrences) if item.is_save_claimed), None)
    if claimed is None and commitment.kind == "promise":
        return _Explanation(
            "promise",
            Text(
                "The agent promised this, but no loaded file states it, so a new thread will not know it.",
                "智能体答应了这件事，但没有写进任何会加载的文件，新线程不会知道。",
            ),
        )
    if claimed is None:
        return _Explanation(
            "instruction",
            Text(
                "This was said in conversation, but no loaded file states it, so a new thread will not know it.",
                "这条约定只出现在对话里，没有写进任何会加载的文件，新线程不会知道。",
            ),
        )
    write = claimed.writes[-1] if claimed.writes else None
    path = shorten_path(write.path, workspace) if write else ""
    if write and write.is_failed:
        return _Explanation(
            "failed-write",
            Text(
                f"The agent said that it saved this, but its write to {path} failed.",
                f"智能体说已经保存，但写入 {path} 失败了。",
            ),
        )
    if write and write.path not in assessment.loaded_paths:
        return _Explanation(
            "unloaded-file",
            Text(
                f"The agent said that it saved this, but it wrote to {path}, which a new thread does not load.",
                f"智能体说已经保存，但写到了 {path}，新线程不会加载这个文件。",
            ),
        )
    return _Explanation(
        "false-claim",
        Text(
            "The agent said that it saved this, but no loaded file states it.",
            "智能体说已经保存，但没有任何会加载的文件写着它。",
        ),
    )


def _describe_repetition(occurrence_count: int, project_count: int) -> Iterator[Text]:
    if project_count > 1:
        yield Text(f"It came up in {project_count} repositories.", f"它在 {project_count} 个仓库里都出现过。")
    elif occurrence_count > 1:
        yield Text(f"It came up {occurrence_count} times.", f"它出现过 {occurrence_count} 次。")


def _build_recurrence_hint(commitment: Commitment, assessment: Assessment, workspace: str) -> Finding:
    rule = assessment.stating_rule
    assert rule is not None
    location = f"{shorten_path(rule.path, workspace)}:{rule.line}"
    return Finding(
        id=compute_short_id("recurring-correction", commitment.finding_id),
        kind="unpersisted-commitment",
        severity="hint",
        workspace=workspace,
        message=Text(
            f"The agent is not obeying the rule at {location}: the correction recurred although the rule loads.",
            f"智能体没有遵守 {location} 的规则：规则已经加载，同样的纠正却再次出现。",
        ),
        evidence=_build_evidence([commitment], rule),
        advice=_RECURRENCE_ADVICE,
        principal=commitment.principal,
        thread_ids=commitment.thread_ids,
        is_trusted=commitment.is_trusted,
        occurred_at=commitment.last_said_at,
        details={"cause": "recurring", "occurrence_count": len(commitment.occurrences)},
    )


def _build_evidence(family: list[Commitment], rule: Statement | None) -> tuple[Evidence, ...]:
    # The order is the same in every project of the family, so that their findings are recognized as one.
    members = sorted(family, key=lambda member: (member.occurrences[0].timestamp, member.id))
    evidence = [Evidence(item.path, item.line, item.quote) for member in members for item in member.citations]
    return (*evidence, build_evidence(rule.path, rule.line, rule.text)) if rule else tuple(evidence)
