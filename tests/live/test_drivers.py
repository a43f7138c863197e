"""The behavior of the runtimes that the other live tests rely on."""

import pytest

from tests.live.mock_server import COMPACTION, Reply

pytestmark = pytest.mark.live


def test_headless_turns_run_tools_resume_and_compact(driver):
    first = driver.run_turn("first prompt", Reply(shell_command="echo $((6000 + 789))"), "first reply")
    assert "6789" in first.request

    second = driver.run_turn("second prompt", resume=True)
    assert second.thread_id == first.thread_id
    assert "first reply" in second.request

    driver.compact_thread(first.thread_id)
    assert len(driver.server.list_requests(COMPACTION)) == 1


def test_interactive_thread_resumes(driver):
    with driver.open_terminal() as terminal:
        driver.run_terminal_turn(terminal, "first prompt", "first reply")
        driver.exit_terminal(terminal)
    with driver.open_terminal(resume=True) as terminal:
        assert "first reply" in driver.run_terminal_turn(terminal, "second prompt", "second reply")
        driver.exit_terminal(terminal)
