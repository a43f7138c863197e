"""OpenClaw's gateway takes long to start, so one conversation per storage generation covers the whole product."""

import json
import re

import pytest

from tests.live.drivers.openclaw import GROUP_ID, GUEST_ID, OWNER_ID, OpenClawDriver, OpenClawFilesDriver
from tests.live.mock_server import Reply
from tests.live.processes import wait_until
from tests.support.commands import run_command
from tests.support.transcripts import ClaudeCodeThread
from tests.support.worker import wait_for_worker
from threadkeeper.core.hook_event import AFTER_TURN
from threadkeeper.core.injected_text import START_MARKER
from threadkeeper.runtimes.openclaw.bookmark import get_bookmarked_thread_id
from threadkeeper.storage.failure_log import read_failures
from threadkeeper.storage.notifications.store import NotificationStore

pytestmark = pytest.mark.live

LESSON = "From now on, always use pnpm instead of npm."
FALSE_CLAIM = "Understood. I've saved that to my memory."
BULK = "The old bulk. " * 220
DIRECT_KEY = "agent:main:main"


def list_threads():
    return {thread["id"]: thread for thread in json.loads(run_command("status", "--all", "--json").stdout)["threads"]}


def get_current_thread_id():
    return get_bookmarked_thread_id("", DIRECT_KEY)


def run_turn(driver, text, *replies, **options):
    """Also wait for the check that follows the turn. The reply can arrive before the hook that queues it has run."""
    result, store = driver.send_message(text, *replies, **options), NotificationStore()
    query = "SELECT last_event, hook_called_at FROM threads ORDER BY hook_called_at DESC"
    wait_until(lambda: AFTER_TURN in store.connection.execute(query).fetchone()["last_event"], driver.read_log)
    called_at = store.connection.execute(query).fetchone()["hook_called_at"]
    wait_until(
        lambda: (row := store.publications.get_publication(str(driver.workspace))) and row["checked_at"] > called_at
    )
    wait_for_worker(timeout=180)
    return result


@pytest.mark.parametrize("driver_class", [OpenClawDriver, OpenClawFilesDriver], ids=["sqlite", "files"])
def test_reminder_rotation_undo_and_fix_from_a_chat(create_driver, driver_class, workspace):
    driver = create_driver(driver_class)
    original_config = driver.config_path.read_bytes()
    run_command("install", "openclaw", "--owner", f"telegram:{OWNER_ID}", "--yes")
    with driver.run_gateway():
        request, _ = run_turn(driver, "Print the log.", BULK)
        assert START_MARKER not in request
        run_turn(driver, LESSON, FALSE_CLAIM)
        old_request, reply = run_turn(driver, "Continue.", "Step one.")
        assert old_request.count_occurrences("No instruction file holds this lesson") == 1
        finding_id = re.search(r"threadkeeper: (\w+):", reply)[1]
        old_id = get_current_thread_id()
        thread = list_threads()[old_id]
        assert thread["principal"] == f"telegram:{OWNER_ID}"
        assert thread["context_tokens"] == old_request.token_count + 20

        run_command("rotate", old_id, "--yes")
        wait_until(lambda: get_current_thread_id() != old_id, read_failures)
        for text in ("What is next?", "And then?"):
            request, _ = run_turn(driver, text, "Step two.")
            assert "always use pnpm" in request and BULK.strip() not in request
        print(f"{driver.runtime}: {old_request.token_count} tokens before, {request.token_count} after")
        new_id = get_current_thread_id()
        run_command("undo", "--yes")
        wait_until(lambda: get_current_thread_id() != new_id, read_failures)
        request, reply = run_turn(driver, "Where were we?", "Step three.")
        assert BULK.strip() in request and "The rotation is undone" in reply

        old_id = get_current_thread_id()
        run_turn(driver, "换个线程", "好的。")
        wait_until(lambda: get_current_thread_id() != old_id, read_failures)
        wait_for_worker()
        request, reply = run_turn(driver, "继续", "第四步。")
        assert "always use pnpm" in request and BULK.strip() not in request and "已经换到新线程" in reply
        new_id = get_current_thread_id()
        run_turn(driver, "撤销", Reply("好的。", delay_seconds=3))
        wait_until(lambda: get_current_thread_id() != new_id, read_failures)
        wait_for_worker()
        assert BULK.strip() in run_turn(driver, "继续", "第五步。")[0]

        request, _ = run_turn(driver, f"fix {finding_id}", "No.", sender_id=GUEST_ID, chat_id=GROUP_ID)
        assert "not listed under `owners`" in request and "pnpm" not in request
        run_turn(driver, "Preview a rotation.", Reply(shell_command="threadkeeper rotate --dry-run"), "Done.")
        assert f"rotation of openclaw thread {get_current_thread_id()}" in driver.server.get_last_request()
        driver.send_command("/new")
        assert "always use pnpm" in run_turn(driver, "Continue.", "Step six.")[0]
        assert list_threads()[get_current_thread_id()]["size_bytes"] < 6000
        assert "always use pnpm" in driver.run_headless_message("Continue.")
        if driver_class is OpenClawDriver:
            assert "`owners`" in driver.run_client_message(f"fix {finding_id}", DIRECT_KEY)
        run_turn(driver, f"fix {finding_id}", "Queued.")
        assert "pnpm" in (workspace / "MEMORY.md").read_text(encoding="utf-8")
        driver.send_command("/compact")
        wait_until(lambda: list_threads()[get_current_thread_id()]["compaction_count"] == 1, driver.read_log)

        other = ClaudeCodeThread(workspace)
        other.add_exchange("Rename the billing module.")
        output = run_command("rotate", other.id, "--to", "openclaw", "--yes").output
        session_key = "agent:main:" + re.search(r"--session ([\w-]+)", output)[1]
        assert "Rename the billing module." in driver.run_client_message("Go on.", session_key)
        assert "openclaw hook calls" in run_command("doctor", exit_code=None).output
    assert not read_failures()
    run_command("uninstall", "openclaw", "--yes")
    assert driver.config_path.read_bytes() == original_config
