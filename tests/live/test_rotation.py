"""Rotation with the real runtimes. A falsely claimed save is the lesson, because it is detected without the model."""

import hashlib
import json
import re
from pathlib import Path

import pytest

from tests.live.mock_server import Reply
from tests.live.processes import run_process, wait_until
from tests.support.bridge import STORE_CONFIG, Bridge
from tests.support.config import write_user_config
from tests.support.worker import stop_worker
from threadkeeper.storage.jobs import JobQueue

pytestmark = pytest.mark.live

LESSON = "From now on, always use pnpm and never npm."
FALSE_CLAIM = "Understood. I have saved this rule to memory."
BULK_MARKER = "bulk-marker-7391"
BULK = f"Read this log: {BULK_MARKER}\n" + "".join(f"line {index}: request served in 12 ms\n" for index in range(8000))
LATEST_REQUEST = "Now fix the checkout total."


@pytest.fixture(autouse=True)
def stop_worker_afterwards(home):
    yield
    stop_worker()


def run_threadkeeper(*arguments):
    return run_process(["threadkeeper", *arguments])


def get_status(thread_id):
    return next(item for item in json.loads(run_threadkeeper("status", "--json"))["threads"] if item["id"] == thread_id)


def compute_checksum(thread_id):
    return hashlib.sha256(Path(get_status(thread_id)["path"]).read_bytes()).hexdigest()


def wait_for_jobs(*kinds):
    wait_until(lambda: all(job.kind not in kinds for job in JobQueue().list_jobs()))


def fill_thread(send_message):
    send_message(BULK, "The log shows nothing unusual.")
    send_message(LESSON, FALSE_CLAIM)
    return send_message(LATEST_REQUEST, "The total is fixed.")


def assert_handoff_replaced_history(request):
    assert request.count_occurrences(LESSON) == 1
    assert LATEST_REQUEST in request
    assert BULK_MARKER not in request


def assert_context_shrank(new_thread_id, tokens_before):
    status = get_status(new_thread_id)
    tokens_after = status["context_tokens"]
    print(f"{status['runtime']}: {tokens_before:,} context tokens before the rotation, {tokens_after:,} after")
    assert tokens_after < tokens_before / 3


def test_bookmark_moves_to_the_handoff_and_back(driver):
    (driver.workspace / "AGENTS.md").write_text("- Indent with tabs.\n", encoding="utf-8")
    thread_id = driver.run_turn("Hello.").thread_id
    fill_thread(lambda *arguments: driver.run_turn(*arguments, resume=thread_id))
    checksum, tokens_before = compute_checksum(thread_id), get_status(thread_id)["context_tokens"]

    run_threadkeeper("rotate", "--yes")
    turn = driver.run_turn("Go on.", Reply(shell_command="echo $((6000 + 789))"), "Done.", resume=True)
    assert turn.thread_id != thread_id
    assert_handoff_replaced_history(turn.request)
    assert "Indent with tabs." in turn.request
    assert "6789" in turn.request
    assert compute_checksum(thread_id) == checksum
    assert_context_shrank(turn.thread_id, tokens_before)

    run_threadkeeper("undo", "--yes")
    assert compute_checksum(thread_id) == checksum
    restored = driver.run_turn("Go on.", resume=True)
    assert restored.thread_id == thread_id
    assert BULK_MARKER in restored.request
    assert "Done." in driver.run_turn("Still there?", resume=turn.thread_id).request


def test_undo_removes_an_unused_thread(driver):
    thread_id = driver.run_turn(LATEST_REQUEST).thread_id
    run_threadkeeper("rotate", "--yes")
    run_threadkeeper("undo", "--yes")
    assert [item["id"] for item in json.loads(run_threadkeeper("status", "--json"))["threads"]] == [thread_id]
    assert driver.run_turn("Go on.", resume=True).thread_id == thread_id


def test_undo_leaves_the_subagents_of_a_codex_thread_unarchived(codex, home):
    spawn = Reply(tool_call=("collaboration.spawn_agent", {"task_name": "review", "message": "Review the cart."}))
    codex.run_turn(LATEST_REQUEST, spawn, Reply("Started.", delay_seconds=1), Reply("Reviewed.", delay_seconds=1))
    paths = set((home / ".codex" / "sessions").rglob("*.jsonl"))
    assert len(paths) == 2
    run_threadkeeper("rotate", "--yes")
    assert len(json.loads(run_threadkeeper("archive", "list", "--json"))["archives"][0]["files"]) == 2
    codex.run_turn("Go on.", resume=True)
    run_threadkeeper("undo", "--yes")
    assert all(path.exists() for path in paths)
    assert "Go on." not in codex.run_turn("Back again.", resume=True).request


def fill_terminal_thread(driver, terminal):
    driver.run_terminal_turn(terminal, f"Look at {BULK_MARKER}", "Nothing unusual.")
    driver.run_terminal_turn(terminal, LESSON, FALSE_CLAIM)
    driver.run_terminal_turn(terminal, LATEST_REQUEST, "The total is fixed.")


def test_open_thread_is_rotated_when_its_process_exits(driver):
    with driver.open_terminal() as terminal:
        fill_terminal_thread(driver, terminal)
        output = run_threadkeeper("rotate", "--yes")
        assert "after it exits" in output
        assert "/clear" not in output  # No hook is installed that could deliver the handoff.
        driver.exit_terminal(terminal)
    wait_for_jobs("rotate")
    with driver.open_terminal(resume=True) as terminal:
        assert_handoff_replaced_history(driver.run_terminal_turn(terminal, "Go on.", "In the new thread."))
        run_threadkeeper("undo", "--yes")
        driver.exit_terminal(terminal)
    wait_for_jobs("restore_bookmark")
    with driver.open_terminal(resume=True) as terminal:
        assert BULK_MARKER in driver.run_terminal_turn(terminal, "Go on.", "In the old thread.")
        driver.exit_terminal(terminal)


def test_open_thread_receives_the_handoff_after_clear(driver):
    run_threadkeeper("install", driver.runtime, "--yes")
    with driver.open_terminal() as terminal:
        fill_terminal_thread(driver, terminal)
        assert "/clear" in run_threadkeeper("rotate", "--yes")
        terminal.send_line("/clear")
        wait_until(lambda: "The total is fixed." not in terminal.read_screen(), terminal.read_screen)
        wait_for_jobs("rotate")  # Codex reports the new thread only with its first prompt, so this takes a minute.
        assert_handoff_replaced_history(driver.run_terminal_turn(terminal, "Go on.", "In the new thread."))
        driver.exit_terminal(terminal)
    assert len(json.loads(run_threadkeeper("archive", "list", "--json"))["archives"]) == 1
    with driver.open_terminal(resume=True) as terminal:
        assert "In the new thread." in driver.run_terminal_turn(terminal, "Go on.", "Still the new thread.")
        driver.exit_terminal(terminal)


def test_work_moves_to_another_runtime_and_back(claude_code, codex):
    claude_code.run_turn(LESSON, FALSE_CLAIM)
    claude_code.run_turn(LATEST_REQUEST, resume=True)
    for driver in (codex, claude_code):
        run_threadkeeper("rotate", "--to", driver.runtime, "--yes")
        with driver.open_terminal(resume=True) as terminal:
            assert_handoff_replaced_history(driver.run_terminal_turn(terminal, LATEST_REQUEST, f"{driver.runtime} ok"))
            driver.exit_terminal(terminal)


def test_bridge_continues_in_the_new_thread_and_the_local_bookmark_stays(driver):
    bridge = Bridge(driver)
    write_user_config(STORE_CONFIG)
    other_id = bridge.send_message("777", "From now on, always answer in Latin.", FALSE_CLAIM).thread_id
    old_id = fill_thread(lambda *arguments: bridge.send_message("4242", *arguments)).thread_id
    with driver.open_terminal() as terminal:
        driver.run_terminal_turn(terminal, "A local question.", "A local answer.")
        driver.exit_terminal(terminal)
    checksum = compute_checksum(old_id)

    run_threadkeeper("rotate", old_id, "--yes")
    assert "A local answer." in driver.run_turn("Go on.", resume=True).request
    turn = bridge.send_message("4242", "Go on.")
    assert turn.thread_id != old_id
    assert_handoff_replaced_history(turn.request)
    assert "Latin" not in turn.request
    assert get_status(turn.thread_id)["principal"] == "4242:main"
    assert (bridge.get_thread_id("777"), compute_checksum(old_id)) == (other_id, checksum)
    with driver.open_terminal(resume=True) as terminal:
        assert "A local answer." in driver.run_terminal_turn(terminal, "Go on.", "Still local.")
        driver.exit_terminal(terminal)

    run_threadkeeper("undo", "--yes")
    assert BULK_MARKER in bridge.send_message("4242", "Go on.").request


def test_chinese_chat_alone_fixes_rotates_and_undoes(driver):
    bridge = Bridge(driver)
    lesson = "以后的分析都分两层，先写结论再写细节。"

    def send_message(text, *replies):
        turn = bridge.send_message("4242", text, *replies)
        wait_for_jobs("check", "reply", "rotate", "restore_bookmark")
        return turn

    old_id = send_message(f"请看这份日志。{BULK}", "日志没有异常。").thread_id
    run_threadkeeper("install", driver.runtime, "--owner", "4242", "--yes")
    send_message(lesson, "好的，我已经把这条规则保存到记忆里了。")

    notification = send_message("请修好结账金额。", "已经修好了。").request
    reply = re.search(r"保存 [a-z][0-9][a-z0-9]{3}", notification.text)[0]
    send_message(reply, "好的。")
    instruction_files = [path for path in driver.home.rglob("*.md") if lesson in path.read_text(encoding="utf-8")]
    assert len(instruction_files) == 1

    send_message("换个线程", "好的。")
    rotated = send_message("我们继续吧。", "好的，继续。")
    assert rotated.thread_id != old_id
    assert rotated.request.count_occurrences(lesson) == 1  # The file states it, so the handoff does not.
    assert "请修好结账金额。" in rotated.request
    assert "已经换到新线程" in rotated.request
    assert BULK_MARKER not in rotated.request

    send_message("撤销", "好的。")
    restored = send_message("还记得那份日志吗？")
    assert restored.thread_id == old_id
    assert BULK_MARKER in restored.request
    assert "换线程已撤销" in restored.request
