"""Whether a process holds a thread. The live tests cover the moves of the bookmark."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.rotation import create_thread, set_process_status
from tests.support.transcripts import CodexThread
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.runtimes.registry import load_bookmark_module


def get_activity():
    [thread] = load_threads(Context(), None)
    return load_bookmark_module(thread.runtime).get_activity(thread)


@pytest.mark.parametrize(("status", "expected"), [(None, "closed"), ("idle", "open"), ("busy", "running")])
def test_claude_code_activity_follows_the_session_file(workspace, status, expected):
    set_process_status(create_thread(workspace).id, status)
    assert get_activity() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the start time of a process")
def test_claude_code_session_file_of_an_ended_process_is_ignored(workspace, home):
    thread = create_thread(workspace)
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    directory = home / ".claude" / "sessions"
    directory.mkdir()
    for name, fields in {"ended": {"pid": ended.pid}, "reused": {"pid": os.getpid(), "procStart": "1"}}.items():
        (directory / f"{name}.json").write_text(json.dumps(fields | {"sessionId": thread.id}), encoding="utf-8")
    (directory / "truncated.json").write_text("{", encoding="utf-8")
    assert get_activity() == "closed"


def test_codex_activity_follows_the_writer_lock_and_the_last_turn(workspace, home):
    fcntl = pytest.importorskip("fcntl")
    thread = create_thread(workspace, CodexThread)
    lock_path = home / ".codex" / "thread-writer-locks" / f"{thread.id}.lock"
    lock_path.parent.mkdir()
    with lock_path.open("wb") as lock:
        assert get_activity() == "closed"
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert get_activity() == "open"
        thread.add_record("event_msg", {"type": "task_started"})
        thread.add_user_message('A quoted "type":"task_complete" is no event.')
        assert get_activity() == "running"
