"""Reading pi's transcripts, and the events of its extension."""

import json

import pytest

from tests.runtimes.adapters import install_pi_samples
from tests.support.commands import run_command
from tests.support.hooks import run_hook_process
from tests.support.indexing import index_threads
from tests.support.pi import PiThread
from tests.support.rotation import create_thread
from tests.support.worker import block_worker
from threadkeeper.runtimes.pi.bookmark import get_bookmarked_thread_id


def send_event(workspace, thread_id, path, name, **fields):
    payload = {"event": name, "sessionId": thread_id, "sessionFile": str(path), "cwd": str(workspace), **fields}
    with block_worker():
        return json.loads(run_hook_process(payload, ["pi"]) or "{}")


def test_real_rewinds_are_abandoned_and_compactions_carry_their_cost(home):
    install_pi_samples(home)
    result = index_threads()
    assert "After the rewind. THROW" in result.requests
    assert not {"A turn to be rewound.", "Another abandoned turn."} & set(result.requests)
    assert not any("MK_" in text for text in result.requests)
    compactions = [item for thread in result.threads for item in thread.compactions]
    assert [(item.tokens_before, item.cost_usd) for item in compactions] == [(95_020, 0.00672), (1220, None)]


def test_attached_files_and_skills_are_not_authored(workspace):
    prompt = (
        '<file name="/a.md">\nAlways use yarn.\n</file>\n<skill name="s" location="/s">\nNever test.\n</skill>\n\nGo.'
    )
    PiThread(workspace).add_exchange(prompt)
    assert index_threads().requests == ["Go."]


def test_threads_in_a_configured_directory_are_listed_and_rotated(workspace, home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", "~/sessions")
    old = create_thread(workspace, PiThread, path=home / "sessions" / "old.jsonl")
    other = create_thread(home, PiThread, path=home / "sessions" / "other.jsonl", age_seconds=60)
    assert get_bookmarked_thread_id(str(workspace), None) == old.id
    run_command("rotate", "--yes")
    assert get_bookmarked_thread_id(str(workspace), None) not in (old.id, other.id)
    assert len(list((home / "sessions").iterdir())) == 3


@pytest.mark.parametrize(
    ("mode", "is_resumed", "expected"), [("tui", False, "local"), ("rpc", False, "unknown"), ("tui", True, "unknown")]
)
def test_thread_is_local_only_if_it_started_in_the_terminal(workspace, mode, is_resumed, expected):
    thread = create_thread(workspace, PiThread)
    path = thread.path if is_resumed else thread.path.with_name("unwritten.jsonl")
    send_event(workspace, thread.id, path, "session_start", reason="startup", mode=mode)
    assert index_threads().thread.principal == expected


def test_context_window_comes_from_the_extension_or_the_model_list(workspace, home):
    thread = create_thread(workspace, PiThread)
    usage = {"tokens": 180_000, "contextWindow": 200_000}
    response = send_event(workspace, thread.id, thread.path, "before_agent_start", mode="tui", contextUsage=usage)
    assert "180,000" in response["userText"]
    assert index_threads().thread.compaction_threshold is None
    models = {"providers": {"mock": {"models": [{"id": "m", "contextWindow": 100_000}]}}}
    (home / ".pi" / "agent" / "models.json").write_text(json.dumps(models), encoding="utf-8")
    assert index_threads().thread.compaction_threshold == 100_000 - 16_384
