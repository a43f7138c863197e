"""Compares a project's commitments with its instruction files and with what was said later."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from threadkeeper.core.commitments import Assessment, Commitment, Retraction, hash_text, normalize_text
from threadkeeper.core.instructions import InstructionFile, Statement
from threadkeeper.detectors.commitments import thresholds
from threadkeeper.detectors.commitments.persistence import StatementIndex, Support
from threadkeeper.detectors.commitments.retraction import is_disputed, is_retracted
from threadkeeper.inference.engine import Inference


class Assessor:
    """`get_commit_time` returns when a statement was committed, or None if it is not."""

    def __init__(
        self,
        files: Sequence[InstructionFile],
        statements: Sequence[Statement],
        active_runtimes: tuple[str, ...],
        get_commit_time: Callable[[Statement], float | None],
        inference: Inference | None,
    ) -> None:
        self._files = files
        self._statements = statements
        self._active_runtimes = active_runtimes
        self._get_commit_time = get_commit_time
        self._inference = inference
        self._indexes: dict[tuple[str | None, bool], StatementIndex] = {}

    def assess_commitments(
        self, commitments: Sequence[Commitment], retractions: Sequence[Retraction]
    ) -> Iterator[Assessment]:
        """Yield an assessment of each commitment, first of those that can be warnings."""
        for commitment in sorted(commitments, key=lambda item: item.confidence < thresholds.WARNING_CONFIDENCE):
            if is_retracted(commitment, commitments, retractions, self._inference):
                yield Assessment(commitment_id=commitment.id, state="retracted")
            else:
                assessment = self._assess_persistence(commitment, commitments)
                yield replace(assessment, is_disputed=is_disputed(commitment, retractions))

    def _assess_persistence(self, commitment: Commitment, commitments: Sequence[Commitment]) -> Assessment:
        index = self._get_index(None, commitment)
        support = index.find_support(commitment)
        runtimes = self._active_runtimes or (commitment.occurrences[-1].runtime,)
        if not support.missing_claims:
            return self._assess_stated(commitment, support, runtimes)
        was_stated = commitment.persisted_at is None and index.was_deleted_after_saving(commitment.occurrences[-1])
        if commitment.state == "persisted" or was_stated:
            return Assessment(commitment_id=commitment.id, state="persisted")
        similar_rule = _confirm_similar_rule(support.similar_rule, commitment, commitments)
        rule = None if similar_rule else index.find_contradiction(commitment, support.missing_claims)
        return Assessment(
            commitment_id=commitment.id,
            state="open",
            missing_runtimes=runtimes,
            stated_claims=tuple(
                position
                for position, claim in enumerate(commitment.representative.claims)
                if claim not in support.missing_claims
            ),
            is_partial=bool(support.statements),
            similar_rule=similar_rule,
            contradicting_rule=rule,
            is_rule_older=rule is not None and self._is_older(rule, commitment),
            loaded_paths=tuple(
                write.path for item in commitment.occurrences for write in item.writes if index.get_file(write.path)
            ),
        )

    def _assess_stated(self, commitment: Commitment, support: Support, runtimes: tuple[str, ...]) -> Assessment:
        missing_runtimes = tuple(
            runtime
            for runtime in runtimes
            if not all(runtime in statement.runtimes for statement in support.statements)
            and self._get_index(runtime, commitment).find_support(commitment).missing_claims
        )
        rule, last = support.statements[0], commitment.occurrences[-1]
        is_recurring = (
            last.kind == "instruction"
            and not last.is_save_claimed
            and (len(commitment.occurrences) > 1 or last.is_repetition)
            and min(commitment.persisted_at or last.timestamp, self._get_rule_time(rule)) < last.timestamp
        )
        return Assessment(
            commitment_id=commitment.id,
            state="persisted",
            missing_runtimes=missing_runtimes,
            stating_rule=rule,
            is_recurring=is_recurring,
        )

    def _is_older(self, rule: Statement, commitment: Commitment) -> bool:
        # A later edit elsewhere in an untracked file hides the rule's age, so an earlier verdict stands.
        if commitment.overturned_rule == hash_text(rule.text):
            return True
        return self._get_rule_time(rule) <= commitment.occurrences[-1].ended_at

    def _get_rule_time(self, rule: Statement) -> float:
        """Return the latest time at which `rule` can have been written."""
        modified_at = next(file.modified_at for file in self._files if file.path == rule.path)
        return min(modified_at, self._get_commit_time(rule) or modified_at)

    def _get_index(self, runtime: str | None, commitment: Commitment) -> StatementIndex:
        """Return the statements that `runtime`, or any runtime, loads for the chat in which `commitment` was said."""
        is_group = commitment.is_group
        if (runtime, is_group) not in self._indexes:
            files = [
                file
                for file in self._files
                if (runtime is None or runtime in file.runtimes) and not (is_group and file.is_owner_only)
            ]
            self._indexes[runtime, is_group] = StatementIndex(files, self._statements, self._inference)
        return self._indexes[runtime, is_group]


def _confirm_similar_rule(
    rule: Statement | None, commitment: Commitment, commitments: Sequence[Commitment]
) -> Statement | None:
    """Return `rule`, unless the conversation shows that it is not `commitment`."""
    # An agent tries to write only what it does not find in the file.
    if rule is None or any(write.is_failed for write in commitment.occurrences[-1].writes):
        return None
    text = normalize_text(rule.text)
    is_other_lesson = any(text in normalize_text(other.text) for other in commitments if other is not commitment)
    return None if is_other_lesson else rule
