"""Reminders, rotation and status with the real Gemini CLI, OpenCode and pi."""

import json
import re
from pathlib import Path

import pytest

from tests.live.mock_server import COMPACTION, OUTPUT_TOKENS, Reply
from tests.live.processes import run_process, wait_until
from tests.live.test_reminders import REMINDER, run_turn
from tests.live.test_rotation import (
    BULK_MARKER,
    FALSE_CLAIM,
    LATEST_REQUEST,
    LESSON,
    assert_context_shrank,
    assert_handoff_replaced_history,
    fill_terminal_thread,
    fill_thread,
    get_status,
    run_threadkeeper,
    wait_for_jobs,
)
from tests.support.bridge import STORE_CONFIG, Bridge
from tests.support.commands import collect_findings
from tests.support.config import write_user_config
from tests.support.indexing import index_threads
from tests.support.worker import wait_for_worker
from threadkeeper.core.injected_text import START_MARKER
from threadkeeper.runtimes.opencode.exports import stream_export
from threadkeeper.storage.failure_log import read_failures

pytestmark = pytest.mark.live


@pytest.fixture(params=["gemini_cli", "opencode", "pi"])
def driver(request):
    yield request.getfixturevalue(request.param)
    assert not read_failures()


@pytest.fixture
def installed(driver):
    run_threadkeeper("install", driver.runtime, "--yes")
    return driver


def read_transcript(thread_id):
    """For OpenCode, the rows of the messages and their parts."""
    status = get_status(thread_id)
    if status["runtime"] == "opencode":
        return b"".join(stream_export(status["path"], thread_id)).partition(b"\n")[2]
    return Path(status["path"]).read_bytes()


def list_thread_ids():
    return [item["id"] for item in json.loads(run_threadkeeper("status", "--json"))["threads"]]


def count_files_with_lesson(driver):
    return sum(LESSON in path.read_text(encoding="utf-8") for path in driver.home.rglob("*.md"))


def test_status_and_messages_match_what_the_model_server_saw(driver):
    prompt = 'Write "the notes" now.'
    failing, succeeding = (Reply(shell_command=f"echo note >> {path}") for path in ("missing/A.md", "B.md"))
    thread_id = driver.run_turn(prompt, failing, succeeding, "Written.").thread_id
    driver.compact_thread(thread_id)
    driver.run_turn("Last prompt.", Reply("Last reply.", input_tokens=23_000), resume=True)
    result = index_threads()
    assert driver.server.list_requests(COMPACTION)
    assert (result.thread.context_tokens, result.thread.compaction_count) == (23_000 + OUTPUT_TOKENS, 1)
    assert (result.thread.principal, result.thread.workspace) == ("unknown", str(driver.workspace))
    assert result.requests == [prompt, "Continue.", "Last prompt."]
    assert [(Path(write.path).name, write.is_failed) for write in result.writes] == [("A.md", True), ("B.md", False)]
    assert "Scripted summary." in result.context.index.get_last_summary(result.thread).text
    assert (result.thread.profile.unknown_record_count, result.context.skipped_inputs) == (0, [])


def test_reminder_reaches_the_model_once_and_again_after_a_compaction(installed):
    first = run_turn(installed, LESSON, FALSE_CLAIM, resume=False)
    assert START_MARKER not in first.request
    for _ in range(2):
        request = run_turn(installed, "Continue.").request
        assert request.count_occurrences(REMINDER) == 1
        assert request.count_occurrences(LESSON) == 2  # The prompt has not vanished.

    installed.compact_thread(first.thread_id)
    wait_for_worker()
    request = run_turn(installed, "Continue.").request
    assert LESSON in request.text[request.text.index("Scripted summary") :].partition(REMINDER)[2]
    assert len(collect_findings(kind="unpersisted-commitment")) == 1
    assert "hooks" in run_process(["sh", "-c", "threadkeeper doctor | grep 'installed in'"])


def test_chat_replies_alone_apply_and_undo_a_fix(installed):
    write_user_config("owners: [unknown]")
    run_turn(installed, LESSON, FALSE_CLAIM, resume=False)
    finding_id = re.search(r"the reply `fix (\w+)`", run_turn(installed, "Continue.").request.text)[1]
    assert "has queued it" in run_turn(installed, f"fix {finding_id}").request
    assert LESSON in installed.run_turn("A new thread.").request
    assert count_files_with_lesson(installed) == 1
    thread_id = list_thread_ids()[-1]
    assert f"{finding_id} is fixed" in run_turn(installed, "Did it work?", resume=thread_id).request
    run_turn(installed, "undo")
    assert count_files_with_lesson(installed) == 0


def test_turn_continues_after_the_environment_was_deleted(installed):
    [path] = [*installed.home.glob(".gemini/settings.json"), *installed.home.rglob("threadkeeper.js")]
    path.write_bytes(path.read_bytes().replace(b"/threadkeeper-hook", b"/deleted/threadkeeper-hook"))
    assert "still works" in installed.run_turn("This still works.").request


def test_bookmark_moves_to_the_handoff_and_back(driver):
    thread_id = driver.run_turn("Hello.").thread_id
    fill_thread(lambda *arguments: driver.run_turn(*arguments, resume=thread_id))
    content, tokens_before = read_transcript(thread_id), get_status(thread_id)["context_tokens"]
    run_threadkeeper("rotate", "--yes")
    run_threadkeeper("undo", "--yes")
    assert list_thread_ids() == [thread_id]

    run_threadkeeper("rotate", "--yes")
    turn = driver.run_turn("Go on.", "Work in the new thread.", resume=True)
    assert turn.thread_id != thread_id
    assert_handoff_replaced_history(turn.request)
    assert_context_shrank(turn.thread_id, tokens_before)

    run_threadkeeper("undo", "--yes")
    assert read_transcript(thread_id) == content
    restored = driver.run_turn("Go on.", resume=True)
    assert restored.thread_id == thread_id
    assert BULK_MARKER in restored.request
    assert "Work in the new thread." in driver.run_turn("Still there?", resume=turn.thread_id).request


def test_work_moves_from_another_runtime_and_back(driver, codex):
    codex.run_turn(LESSON, FALSE_CLAIM)
    codex.run_turn(LATEST_REQUEST, resume=True)
    run_threadkeeper("rotate", "--to", driver.runtime, "--yes")
    assert_handoff_replaced_history(driver.run_turn(LATEST_REQUEST, resume=True).request)
    run_threadkeeper("rotate", "--to", "codex", "--yes")
    with codex.open_terminal(resume=True) as terminal:
        assert_handoff_replaced_history(codex.run_terminal_turn(terminal, "Go on.", "Back in Codex."))
        codex.exit_terminal(terminal)


def test_agent_queues_the_rotation_of_its_own_thread(installed):
    thread_id = run_turn(installed, LESSON, FALSE_CLAIM, resume=False).thread_id
    other_id = run_turn(installed, "Another thread.", resume=False).thread_id
    rotation = Reply(shell_command="threadkeeper rotate --after-turn --yes")
    assert thread_id in installed.run_turn(LATEST_REQUEST, rotation, "Queued.", resume=thread_id).request
    wait_for_jobs("rotate")
    turn = installed.run_turn("Go on.", resume=True)
    assert turn.thread_id not in (thread_id, other_id)
    assert_handoff_replaced_history(turn.request)


def test_bridge_continues_in_the_new_thread_and_the_local_bookmark_stays(driver):
    bridge = Bridge(driver)
    write_user_config(STORE_CONFIG)
    bridge.send_message("4242", LESSON, FALSE_CLAIM)
    old_id = bridge.send_message("4242", LATEST_REQUEST).thread_id
    local_id = driver.run_turn("A local question.").thread_id
    run_threadkeeper("rotate", old_id, "--yes")
    assert driver.run_turn("Go on.", resume=True).thread_id == local_id
    turn = bridge.send_message("4242", "Go on.")
    assert turn.thread_id != old_id
    assert_handoff_replaced_history(turn.request)
    run_threadkeeper("undo", "--yes")
    assert bridge.get_thread_id("4242") == old_id


def test_open_thread_is_rotated_when_its_process_exits(driver):
    with driver.open_terminal() as terminal:
        fill_terminal_thread(driver, terminal)
        assert "Queue the rotation" in run_threadkeeper("rotate", "--yes")
        driver.exit_terminal(terminal)
    wait_for_jobs("rotate")
    with driver.open_terminal(resume=True) as terminal:
        assert_handoff_replaced_history(driver.run_terminal_turn(terminal, "Go on.", "In the new thread."))
        run_threadkeeper("undo", "--yes")
        driver.exit_terminal(terminal)
    wait_for_jobs("restore_bookmark")
    assert BULK_MARKER in driver.run_turn("Go on.", resume=True).request


def test_local_user_sees_the_reminder_and_a_cleared_thread_receives_the_handoff(installed):
    with installed.open_terminal() as terminal:
        installed.run_terminal_turn(terminal, f"Look at {BULK_MARKER}", "Nothing unusual.")
        installed.run_terminal_turn(terminal, LESSON, FALSE_CLAIM)
        wait_until(lambda: collect_findings(kind="unpersisted-commitment"))
        wait_for_worker()
        installed.run_terminal_turn(terminal, LATEST_REQUEST, "The total is fixed.")
        terminal.wait_for_text("threadkeeper: ")
        [old_id] = list_thread_ids()
        assert get_status(old_id)["principal"] == "local"
        assert installed.clear_command in run_threadkeeper("rotate", "--yes")
        terminal.send_line(installed.clear_command)
        wait_until(lambda: "The total is fixed." not in terminal.read_screen(), terminal.read_screen)
        assert_handoff_replaced_history(installed.run_terminal_turn(terminal, "Go on.", "In the new thread."))
        wait_for_jobs("rotate")
        installed.exit_terminal(terminal)
    assert [get_status(thread_id)["principal"] for thread_id in list_thread_ids()] == ["local", "local"]
    run_threadkeeper("undo", "--yes")
    assert installed.run_turn("Go on.", resume=True).thread_id == old_id


def test_opencode_imports_its_archive(opencode):
    thread_id = opencode.run_turn(LESSON, Reply(shell_command="echo $((6000 + 789))"), FALSE_CLAIM).thread_id
    run_threadkeeper("rotate", "--yes")
    run_process([opencode.executable, "session", "delete", thread_id])
    run_threadkeeper("archive", "restore", thread_id, "--to", "restored", "--yes")
    run_process([opencode.executable, "import", f"restored/{thread_id}.json"])
    assert "6789" in opencode.run_turn("Go on.", resume=thread_id).request
