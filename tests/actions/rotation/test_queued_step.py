"""The rotations that the worker finishes, verifies or starts."""

import json

import pytest

from tests.support.bridge import STORE_CONFIG
from tests.support.commands import run_command
from tests.support.config import write_user_config
from tests.support.rotation import (
    LATEST_REQUEST,
    continue_thread,
    create_thread,
    get_bookmark,
    read_transcript,
    run_jobs,
    set_process_status,
)
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.core.hook_event import SESSION_START, HookEvent
from threadkeeper.hook.handler import handle_event
from threadkeeper.storage.jobs import JobQueue
from threadkeeper.storage.notifications.store import NotificationStore

AUTOMATIC_CONFIG = f"{STORE_CONFIG}automatic: {{rotate: true}}\nthresholds: {{thread_size_mb: 0.003}}\n"


@pytest.fixture
def chat_thread(workspace, bridge):
    thread = create_thread(workspace, is_interactive=False)
    bridge.set_thread_id("4242", thread.id)
    return thread


def read_messages(thread_id):
    return " ".join(row["text_en"] for row in NotificationStore().mailbox.list_messages(thread_id))


def run_automatic_rotation(workspace):
    JobQueue().enqueue_job("check", {"workspace": str(workspace)})
    run_jobs("check")
    return run_jobs("rotate_automatically")


def test_open_thread_is_rotated_after_exit_with_its_last_turn(workspace):
    thread = create_thread(workspace)
    set_process_status(thread.id, "idle")
    assert "after it exits" in run_command("rotate", "--yes").stdout
    assert "queued already" in run_command("rotate", "--yes", exit_code=2).output
    thread.add_exchange("A later request.")
    assert run_jobs("rotate")
    assert get_bookmark(workspace) == thread.id

    set_process_status(thread.id, None)
    assert not run_jobs("rotate")
    assert "A later request." in read_transcript(get_bookmark(workspace))
    assert get_bookmark(workspace) != thread.id

    run_command("undo", "--yes")
    assert get_bookmark(workspace) == thread.id
    assert [change["state"] for change in json.loads(run_command("log", "--json").stdout)["changes"]] == ["undone"] * 2


def test_undo_cancels_a_queued_rotation(workspace):
    thread = create_thread(workspace)
    run_command("rotate", "--after-turn", "--yes")
    assert "Cancel the queued rotation" in run_command("undo", "--yes").stdout
    assert not run_jobs("rotate")
    assert get_bookmark(workspace) == thread.id


def test_agent_rotates_its_own_thread_after_the_turn(workspace, bridge, chat_thread, monkeypatch):
    create_thread(workspace, age_seconds=60)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", chat_thread.id)
    assert "after the current turn" in run_command("rotate", "--yes").stdout
    assert bridge.get_thread_id("4242") == chat_thread.id
    run_jobs("rotate")
    assert "This is a new thread" in read_messages(bridge.get_thread_id("4242"))


def test_failure_of_a_queued_rotation_is_reported_in_the_thread(bridge, chat_thread):
    run_command("rotate", "--after-turn", "--yes")
    bridge.execute_query("DROP TABLE sessions")
    assert not run_jobs("rotate")
    assert "not rotated" in read_messages(chat_thread.id)


def test_handoff_for_clear_follows_the_thread(workspace):
    thread = create_thread(workspace)
    store = NotificationStore()
    store.threads.update_thread(thread.id, thread.runtime, str(workspace), hook_called_at=1.0)
    set_process_status(thread.id, "idle")
    assert "/clear" in run_command("rotate", "--yes").stdout
    thread.add_exchange("A later request.")
    run_jobs("rotate")
    assert "A later request." in store.mailbox.list_handoffs(thread.runtime)[0]["text"]

    cleared = ClaudeCodeThread(workspace, age_seconds=0)
    cleared.add_exchange("Go on.")
    store.mailbox.assign_handoff(thread.id, cleared.id)
    assert not run_jobs("rotate")
    assert set(thread.path.parent.iterdir()) == {thread.path, cleared.path}
    assert "1 archive" in run_command("archive", "list").stdout
    run_command("undo", "--yes")
    assert get_bookmark(workspace) == thread.id


@pytest.mark.parametrize("is_seed_used", [False, True])
def test_only_the_first_cleared_thread_receives_the_handoff(workspace, is_seed_used):
    def start_thread(thread_id, reason):
        event = HookEvent(SESSION_START, "SessionStart", thread_id, str(workspace))
        event.start_reason, event.principal, event.can_inject = reason, "local", True
        return handle_event("claude-code", event)[0]

    thread = create_thread(workspace)
    start_thread(thread.id, "resume")
    run_command("rotate", "--after-turn", "--yes")
    assert LATEST_REQUEST not in start_thread("parallel", "startup")
    assert not run_jobs("rotate")
    if is_seed_used:
        start_thread(get_bookmark(workspace), "resume")
    assert (LATEST_REQUEST in start_thread("cleared", "clear")) != is_seed_used
    assert LATEST_REQUEST not in start_thread("cleared-again", "clear")


def test_delayed_write_of_the_bridge_is_corrected_once(bridge, chat_thread):
    run_command("rotate", "--yes")
    new_id = bridge.get_thread_id("4242")
    for expected_id in (new_id, chat_thread.id):
        bridge.set_thread_id("4242", chat_thread.id)
        run_jobs("verify_rotation")
        assert bridge.get_thread_id("4242") == expected_id
    assert "went back to the old thread" in read_messages(chat_thread.id)


def test_bridge_that_continued_the_old_thread_is_reported_and_left_alone(bridge, chat_thread):
    run_command("rotate", "--yes")
    chat_thread.add_exchange("A message that the handoff lacks.")
    bridge.set_thread_id("4242", chat_thread.id)
    assert not run_jobs("verify_rotation")
    assert bridge.get_thread_id("4242") == chat_thread.id
    assert "stop_command" in read_messages(chat_thread.id)


def test_verification_ends_with_the_first_reply_in_the_new_thread(workspace, bridge, chat_thread):
    run_command("rotate", "--yes")
    assert run_jobs("verify_rotation")
    continue_thread(workspace, bridge.get_thread_id("4242"), is_interactive=False).add_exchange("Go on.")
    assert not run_jobs("verify_rotation")


def test_undo_during_a_turn_outlasts_the_bridges_write(bridge, chat_thread):
    run_command("rotate", "--yes")
    new_id = bridge.get_thread_id("4242")
    set_process_status(new_id, "busy")
    run_command("undo", "--yes")
    assert run_jobs("restore_bookmark")
    set_process_status(new_id, None)
    bridge.set_thread_id("4242", new_id)
    assert not run_jobs("restore_bookmark")
    assert bridge.get_thread_id("4242") == chat_thread.id


def test_rotation_is_automatic_only_after_the_opt_in_and_not_again_after_undo(workspace, bridge, chat_thread):
    write_user_config(AUTOMATIC_CONFIG.replace("true", "false"))
    run_automatic_rotation(workspace)
    assert bridge.get_thread_id("4242") == chat_thread.id

    write_user_config(AUTOMATIC_CONFIG)
    run_automatic_rotation(workspace)
    assert bridge.get_thread_id("4242") != chat_thread.id
    run_command("undo", "--yes", exit_code=2)
    run_command("undo", "1", "--yes")
    run_automatic_rotation(workspace)
    assert bridge.get_thread_id("4242") == chat_thread.id


def test_automatic_rotation_skips_busy_and_unbookmarked_threads(workspace, bridge):
    write_user_config(AUTOMATIC_CONFIG)
    unbookmarked, recent = create_thread(workspace), create_thread(workspace, age_seconds=60)
    assert run_automatic_rotation(workspace)
    assert set(recent.path.parent.iterdir()) == {unbookmarked.path, recent.path}
