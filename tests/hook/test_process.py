"""The hook as a process: its imports, its concurrency, and the failures that must not reach a turn."""

import json
import os
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.config import write_user_config
from tests.support.hooks import HookClient, build_lesson, publish_test_findings, run_hook_process
from threadkeeper.core.directories import get_state_directory
from threadkeeper.core.paths import get_data_path
from threadkeeper.storage.failure_log import MAX_LOG_BYTES, get_failure_log_path, log_failure, read_failures
from threadkeeper.storage.jobs import JobQueue

IMPORT_PROBE = """
import json, os, sqlite3, sys
baseline = set(sys.modules)
def report_imports(code):
    print(json.dumps(sorted(set(sys.modules) - baseline)), flush=True)
os._exit = report_imports
from threadkeeper.hook.main import main
main()
"""


@pytest.fixture
def oversized_prompt(client):
    client.set_size(11_000_000)
    return client.build_payload("UserPromptSubmit", prompt="Continue with the next step, please.")


@pytest.mark.parametrize("runtime", ["claude-code", "codex"])
def test_response_has_only_the_keys_that_the_runtime_accepts(oversized_prompt, runtime):
    response = json.loads(run_hook_process(oversized_prompt, [runtime]))
    assert response.keys() == {"hookSpecificOutput", "systemMessage"}
    assert response["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    assert response["hookSpecificOutput"]["hookEventName"] == "UserPromptSubmit"


@pytest.mark.parametrize("has_config", [False, True])
def test_usual_path_imports_only_small_modules(client, workspace, has_config):
    if has_config:
        write_user_config("owners: [4242]")
        publish_test_findings(workspace, build_lesson(workspace))
    client.set_size(11_000_000)
    for event_name in ("SessionStart", "UserPromptSubmit", "Stop"):
        payload = client.build_payload(event_name, prompt="next", source="startup")
        stdout = run_hook_process(payload, command=[sys.executable, "-c", IMPORT_PROBE])
        modules = {name.partition(".")[0] for name in json.loads(stdout.splitlines()[-1])}
        assert modules <= {"threadkeeper", "fcntl", "msvcrt", "encodings"}
    assert not read_failures()


def test_concurrent_hooks_lose_and_duplicate_nothing(workspace):
    publish_test_findings(workspace, build_lesson(workspace))
    clients = [HookClient(workspace) for _ in range(5)]
    payloads = [
        client.build_payload(name, prompt="next") for client in clients for name in ("UserPromptSubmit", "Stop")
    ]
    with ThreadPoolExecutor(50) as executor:
        outputs = list(executor.map(run_hook_process, payloads * 5))
    recipients = [payload["session_id"] for payload, text in zip(payloads * 5, outputs, strict=True) if "pnpm" in text]
    assert sorted(recipients) == sorted(client.id for client in clients)
    assert sum("systemMessage" in text for text in outputs) == 1
    assert len(JobQueue().list_jobs()) == 1


@pytest.mark.parametrize(
    "stdin",
    [b"", b"{", b"[]", b"\xff\xfe", b'{"hook_event_name": "Stop", "session_id": 5}', b"[" * 100_000],
    ids=["empty", "truncated", "array", "binary", "wrong type", "nested"],
)
def test_bad_stdin_is_logged_and_silent(stdin):
    assert run_hook_process(stdin) == ""
    assert len(read_failures()) == 1


@pytest.mark.parametrize("arguments", [[], ["--help"], ["no-such-runtime"], ["codex", "--no-such-option"]])
def test_bad_arguments_exit_with_zero(arguments):
    assert run_hook_process(b"{}", arguments) == ""


def test_missing_transcript_and_lone_surrogate_are_not_failures(client):
    assert run_hook_process(client.build_payload("UserPromptSubmit", prompt="half \ud83d")) == ""
    assert not read_failures()


def test_disabled_hook_does_nothing(oversized_prompt, monkeypatch):
    monkeypatch.setenv("THREADKEEPER_DISABLE", "1")
    assert run_hook_process(oversized_prompt) == ""
    assert not Path(get_state_directory(), "notifications.db").exists()


def test_subagent_is_not_notified(oversized_prompt):
    assert run_hook_process(oversized_prompt | {"agent_id": "a1"}) == ""


def test_locked_database_postpones_the_notification(workspace, oversized_prompt):
    publish_test_findings(workspace)
    with closing(sqlite3.connect(Path(get_state_directory(), "notifications.db"), autocommit=True)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert run_hook_process(oversized_prompt) == ""
    assert "locked" in read_failures()[0][2]
    assert "11.0 MB" in run_hook_process(oversized_prompt)


def test_corrupt_cache_is_rebuilt(oversized_prompt):
    for name in ("notifications.db", "jobs.db"):
        Path(get_state_directory(), name).write_bytes(b"not a database" * 100)
    assert "11.0 MB" in run_hook_process(oversized_prompt)


def test_damaged_user_data_is_logged_and_left_untouched(oversized_prompt):
    path = get_data_path("threads.db")
    path.parent.mkdir(parents=True)
    path.write_bytes(content := b"not a database" * 100)
    assert run_hook_process(oversized_prompt) == ""
    assert "damaged" in read_failures()[0][2]
    assert path.read_bytes() == content


def test_full_disk_is_silent(oversized_prompt):
    resource = pytest.importorskip("resource")
    assert (
        run_hook_process(oversized_prompt, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))) == ""
    )
    assert "11.0 MB" in run_hook_process(oversized_prompt)


def test_unusable_state_directory_is_silent(home, oversized_prompt, monkeypatch):
    (home / "file").touch()
    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(home / "file"))
        assert run_hook_process(oversized_prompt) == ""


def test_failure_log_is_bounded_and_redacted():
    for _ in range(600):
        log_failure("hook", ValueError("ghp_" + "a1B2" * 9 + " x" * 500))
    paths = list(Path(get_failure_log_path()).parent.glob("failures.log*"))
    assert sum(map(os.path.getsize, paths)) < 2 * MAX_LOG_BYTES + 2000
    assert "ghp_" not in read_failures()[-1][2]


def test_status_line_is_one_line_and_claims_nothing(client, workspace):
    client.set_size(11_000_000)
    publish_test_findings(workspace, build_lesson(workspace))
    payload = client.build_payload("", context_window={"current_usage": {"input_tokens": 14_351}})
    del payload["hook_event_name"]
    stdout = run_hook_process(payload, ["claude-code", "--status-line"])
    assert stdout == "thread 11.0 MB · 14k tokens · 1 warning: threadkeeper check\n"
    assert "Use pnpm." in client.run_turn().agent_text


@pytest.mark.parametrize("name", ["notifications.db", "jobs.db"])
def test_cache_with_a_damaged_table_is_rebuilt(client, name):
    payload, path = client.build_payload("Stop"), Path(get_state_directory(), name)
    run_hook_process(payload)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\xff"))
    for _ in range(3):
        run_hook_process(payload)
    assert len(read_failures()) == len(JobQueue().list_jobs()) == 1
