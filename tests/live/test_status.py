"""`status` agrees with the figures of the real runtimes, on threads that they wrote and compacted."""

import json
import re
from pathlib import Path

import pytest

from tests.live.mock_server import COMPACTION, OUTPUT_TOKENS, Reply
from tests.live.processes import wait_until
from tests.support.commands import run_command
from threadkeeper.runtimes.codex.app_server import start_app_server

pytestmark = pytest.mark.live


def get_status():
    [thread] = json.loads(run_command("status", "--json").stdout)["threads"]
    assert thread["size_bytes"] == Path(thread["path"]).stat().st_size
    return thread


def test_context_and_compactions_match_what_the_model_server_saw(driver):
    thread_id = driver.run_turn("Start.", Reply("OK.", input_tokens=41_000)).thread_id
    status = get_status()
    assert (status["id"], status["runtime"], status["workspace"]) == (thread_id, driver.runtime, str(driver.workspace))
    assert (status["context_tokens"], status["compaction_count"]) == (41_000 + OUTPUT_TOKENS, 0)

    for count in (1, 2):
        driver.compact_thread(thread_id)
        driver.run_turn("Go on.", Reply("OK.", input_tokens=20_000 + count), resume=thread_id)
        status = get_status()
        assert status["compaction_count"] == len(driver.server.list_requests(COMPACTION)) == count
        assert status["context_tokens"] == 20_000 + count + OUTPUT_TOKENS


def test_context_matches_what_claude_code_tells_its_hooks(claude_code, home):
    payload_path = home / "payload.json"
    hooks = {
        "SessionStart": [{"matcher": "resume", "hooks": [{"type": "command", "command": f"cat > {payload_path}"}]}]
    }
    (home / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}), encoding="utf-8")
    options = ["--autocompact", "100000"]
    thread_id = claude_code.run_turn("Start.", options=options).thread_id
    replies = Reply(shell_command="echo hi", input_tokens=70_000), Reply("OK.", input_tokens=18_000)
    claude_code.run_turn("Work.", *replies, resume=thread_id, options=options)

    for compaction_count in (1, 2):
        status = get_status()
        claude_code.run_turn("Go on.", resume=thread_id)
        assert status["context_tokens"] == json.loads(payload_path.read_bytes())["context_tokens"]
        assert status["compaction_count"] == compaction_count
        claude_code.compact_thread(thread_id)


def test_context_and_compactions_match_what_codex_shows(codex):
    thread_id = codex.run_turn("Start.").thread_id
    codex.compact_thread(thread_id)
    codex.run_turn("Go on.", Reply("OK.", input_tokens=57_280), resume=thread_id)
    status = get_status()

    with start_app_server() as server:
        turns = server.call_method("thread/turns/list", threadId=thread_id, itemsView="full")["data"]
    items = [item for turn in turns for item in turn["items"] if item["type"] == "contextCompaction"]
    assert status["compaction_count"] == len(items) == 1
    with codex.open_terminal(resume=thread_id) as terminal:
        terminal.send_line("/status")
        terminal.wait_for_text("K used")
        shown_thousands = float(re.search(r"([\d.]+)K used", terminal.read_screen())[1])
        terminal.send_keys("Escape")
        wait_until(lambda: "K used" not in terminal.read_screen())
        codex.exit_terminal(terminal)
    assert round(status["context_tokens"] / 1000, 1) == shown_thousands
