"""The events of the OpenCode plugin."""

import json

import pytest

from tests.support.commands import collect_findings
from tests.support.config import write_user_config
from tests.support.hooks import build_lesson, publish_test_findings, run_hook_process
from tests.support.indexing import index_threads
from tests.support.opencode import OpenCodeThread
from tests.support.worker import block_worker
from threadkeeper.runtimes.opencode import hook_protocol


@pytest.fixture(autouse=True)
def keep_jobs_queued(home):
    with block_worker():
        yield


def send_event(thread, *arguments, name="chat.message"):
    payload = {"event": name, "sessionID": thread.id, "prompt": "next", "argv": ["bun", "index.js", *arguments]}
    return json.loads(run_hook_process(payload, ["opencode"]) or "{}").get("agentText", "")


@pytest.mark.parametrize(("arguments", "expected"), [([], "local"), (["run"], "unknown"), (["serve"], "unknown")])
def test_only_a_local_client_receives_the_local_lessons(workspace, arguments, expected):
    thread = OpenCodeThread(workspace)
    publish_test_findings(workspace, build_lesson(workspace))
    assert ("Use pnpm." in send_event(thread, *arguments)) == (expected == "local")
    thread.add_exchange("next")
    assert index_threads().thread.principal == expected


def test_subagent_receives_nothing_and_its_commands_act_as_the_parent(workspace, monkeypatch):
    parent = OpenCodeThread(workspace)
    subagent = OpenCodeThread(workspace, parent_id=parent.id)
    publish_test_findings(workspace, build_lesson(workspace))
    assert send_event(subagent) == ""
    monkeypatch.setenv(hook_protocol.SESSION_VARIABLE, subagent.id)
    assert hook_protocol.get_calling_thread_id() == parent.id


def test_size_beyond_the_newest_parts_is_reported_after_a_check(workspace):
    write_user_config("thresholds: {thread_size_mb: 0.1}")
    thread = OpenCodeThread(workspace)
    thread.add_shell_command("cat log", "x " * 60_000)
    for _ in range(hook_protocol.MAX_MEASURED_PART_COUNT // 2):
        thread.add_exchange("next")
    assert send_event(thread) == ""
    collect_findings("--no-model")
    assert "rotate" in send_event(thread)
