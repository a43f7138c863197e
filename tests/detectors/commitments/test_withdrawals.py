import pytest

from tests.support.commitments import ScriptedInference, check_commitments
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.inference.engine import RelationScores
from threadkeeper.inference.updates import score_distant_updates, score_updates

MEANINGS = {"pnpm": "manager=pnpm", "slow": "speed=slow", "warning": "commands=warned"}


@pytest.mark.parametrize("message", ["Far too slow. Rescinded.", "Too slow, pretend I never asked."])
def test_a_withdrawal_ends_a_commitment_and_starts_none(workspace, message):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("From now on use pnpm.", "OK.")
    assert check_commitments(workspace, ScriptedInference(MEANINGS))
    thread.add_exchange(message, "OK.")
    assert check_commitments(workspace, ScriptedInference(MEANINGS)) == []


def test_a_promise_with_no_marker_is_found_through_its_exchange(workspace):
    promise = "Destructive commands will come with a warning."
    ClaudeCodeThread(workspace).add_exchange("That wiped the volume.", f"Restored it. {promise}")
    (finding,) = check_commitments(workspace, ScriptedInference(MEANINGS))
    assert promise in [item.quote for item in finding.evidence]


class UpdateInference(ScriptedInference):
    """A later message with "overkill" ends any item with the probability `score`."""

    def __init__(self, score):
        super().__init__(MEANINGS)
        self.score = score

    def score_relations(self, pairs):
        scores = super().score_relations(pairs)
        ending = RelationScores(0.0, self.score)
        return [ending if "overkill" in text else score for (_, text), score in zip(pairs, scores, strict=True)]


@pytest.mark.parametrize("is_checked_between", [False, True])
@pytest.mark.parametrize(("score", "expected_severities"), [(0.99, []), (0.6, ["hint"]), (0.1, ["warning"])])
def test_the_model_reads_the_next_message_for_a_withdrawal(workspace, is_checked_between, score, expected_severities):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("From now on use pnpm.", "OK.")
    if is_checked_between:
        check_commitments(workspace, UpdateInference(score))
    thread.add_exchange("The team thinks that is overkill.", "OK.")
    assert [item.severity for item in check_commitments(workspace, UpdateInference(score))] == expected_severities


def test_a_distant_message_that_would_end_any_item_ends_none():
    pairs = [("Use pnpm.", "That is overkill.")]
    assert score_updates(UpdateInference(1.0), pairs) == [1.0]
    assert score_distant_updates(UpdateInference(1.0), pairs) == [0.0]
