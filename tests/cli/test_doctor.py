import json
import sys
from pathlib import Path

import pytest

from tests.support.bridge import STORE_CONFIG, Bridge
from tests.support.commands import run_command
from tests.support.config import write_user_config
from tests.support.transcripts import ClaudeCodeThread, CodexThread
from threadkeeper.actions.watcher_service import build_service_definition
from threadkeeper.pipeline.context import Context
from threadkeeper.runtimes.claude_code import threads


def get_diagnosis(subject):
    diagnoses = json.loads(run_command("doctor", "--json", exit_code=None).stdout)["diagnoses"]
    [diagnosis] = [item for item in diagnoses if item["subject"] == subject]
    return diagnosis


@pytest.mark.parametrize(
    ("config", "expected_result", "is_fault"),
    [
        (STORE_CONFIG, "1 bookmark in ~/bridge/store/bridge.db", False),
        (STORE_CONFIG.replace("session_id", "thread"), "no such column", True),
        ("bookmarks: [{json: ~/missing.json, thread_path: [id]}]", "does not exist", True),
        ("bookmarks: [{json: '~/missing/*.json', thread_path: [id]}]", "does not exist", True),
        (
            STORE_CONFIG + f"    stop_command: [~/stop]\n    start_command: ['{sys.executable}']",
            "not an executable",
            True,
        ),
    ],
)
def test_bookmark_store_is_checked(config, expected_result, is_fault):
    write_user_config(config)
    Bridge().set_thread_id("777", "thread")
    diagnosis = get_diagnosis("bookmark store 1")
    assert expected_result in diagnosis["result"] and bool(diagnosis["repair"]) == is_fault


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no watcher service")
def test_watcher_service_is_reported_and_optional():
    diagnosis = get_diagnosis("watcher")
    assert "not installed" in diagnosis["result"] and diagnosis["repair"] is None
    path = Path(build_service_definition().path)
    path.parent.mkdir(parents=True)
    path.touch()
    assert get_diagnosis("watcher")["result"] == f"service installed in {path}"


def test_skipped_hooks_are_found_with_one_listing_of_the_threads(workspace, monkeypatch):
    ClaudeCodeThread(workspace).add_exchange("Hello.", "Hi.")
    CodexThread(workspace).add_exchange("Hello.", "Hi.")
    run_command("install", "--yes")
    Context().notifications.set_cached_value("installed_at", 1.0)
    listings, list_sources = [], threads.list_sources
    monkeypatch.setattr(threads, "list_sources", lambda: listings.append(None) or list_sources())
    assert "although a thread was written" in get_diagnosis("claude-code hook calls")["result"]
    assert len(listings) == 1
