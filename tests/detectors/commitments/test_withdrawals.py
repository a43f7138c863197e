import pytest

from tests.support.commitments import ScriptedInference, check_commitments
from tests.support.transcripts import ClaudeCodeThread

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
