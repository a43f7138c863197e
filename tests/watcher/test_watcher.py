import errno
import json
import os
import plistlib
import subprocess
import sys
import time

import pytest

from tests.support.commands import run_command
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.actions.watcher_service import build_service_definition
from threadkeeper.core.paths import get_user_config_path
from threadkeeper.watcher import monitor as monitor_module
from threadkeeper.watcher.channels import build_desktop_command
from threadkeeper.watcher.monitor import Monitor

WATCH_COMMAND = [sys.executable, "-m", "threadkeeper", "watch", "--no-desktop"]
APPEND_SCRIPT = "import sys; open(sys.argv[1], 'ab').write(sys.stdin.buffer.read())"
TIMEOUT_SECONDS = 90


def wait_for_text(path, text):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (path.exists() and text in path.read_text(encoding="utf-8")):
        assert time.monotonic() < deadline, f"{path} did not receive {text!r}"
        time.sleep(0.1)


@pytest.fixture
def monitor(monkeypatch):
    monkeypatch.setattr(monitor_module, "DEBOUNCE_SECONDS", 0.05)
    instance = Monitor()
    yield instance
    instance.stop_watching()


def test_warnings_reach_the_command_once(home, workspace):
    chat_path, log_path = home / "chat.txt", home / "watch.log"
    notify_command = [sys.executable, "-c", APPEND_SCRIPT, str(chat_path)]
    get_user_config_path().parent.mkdir(parents=True)
    get_user_config_path().write_text(
        json.dumps({"thresholds": {"thread_size_mb": 0.01}, "notify_command": notify_command})
    )
    with log_path.open("wb") as log:
        process = subprocess.Popen(WATCH_COMMAND, stdout=log, stderr=log)
    try:
        wait_for_text(log_path, "Watching")
        assert "already running" in subprocess.run(WATCH_COMMAND, capture_output=True, text=True).stderr

        thread = ClaudeCodeThread(workspace, age_seconds=0)  # Its directories do not exist yet.
        thread.add_user_message("Read the log.")
        thread.add_shell_command("cat log", "line\n" * 5000)
        wait_for_text(chat_path, "large enough to rotate")

        (workspace / "draft.tmp").write_text("- Until 2026-03-01, do not deploy.\n")
        (workspace / "draft.tmp").replace(workspace / "CLAUDE.md")
        wait_for_text(chat_path, "CLAUDE.md:1 has expired")
    finally:
        process.terminate()
        process.wait()
    assert chat_path.read_text(encoding="utf-8").count("large enough to rotate") == 1
    assert "has expired" in log_path.read_text(encoding="utf-8")


def test_recreated_directory_is_watched_again(home, monitor):
    tree = home / "runtime" / "threads"
    for change in (lambda: tree.mkdir(parents=True), tree.rmdir, tree.mkdir, (tree / "a.jsonl").touch):
        monitor.watch_paths([str(tree)], [])
        change()
        assert monitor.wait_for_changes(10)


def test_unrelated_file_and_database_reads_are_ignored(home, monitor):
    (home / "threads").mkdir()
    monitor.watch_paths([str(home / "threads")], [str(home / "settings.json")])
    (home / "build.log").touch()
    (home / "threads" / "state.db-shm").write_text("x")
    assert not monitor.wait_for_changes(0.3)


def test_exhausted_watch_limit_is_recorded(home, monitor, monkeypatch):
    def fail_to_schedule(*arguments, **options):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(monitor_module.Observer, "schedule", fail_to_schedule)
    monitor.watch_paths([str(home)], [])
    assert monitor.error.errno == errno.ENOSPC


@pytest.mark.parametrize(("platform", "expected"), [("linux", '-x "&lt;b&gt;'), ("darwin", '-x "<b>')])
def test_desktop_text_is_an_argument(platform, expected):
    command = build_desktop_command('-x "<b>', platform)
    assert command[-1] == expected
    assert "--" in command[:-1]


def test_launchd_agent_runs_the_watcher(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    properties = plistlib.loads(build_service_definition("darwin").content)
    assert properties["ProgramArguments"][-2:] == ["threadkeeper", "watch"]
    assert list(properties["EnvironmentVariables"]) == ["PATH"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs the systemd layout")
def test_service_is_installed_once_and_removed_by_uninstall(home, monkeypatch):
    (home / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> "{home}/calls"\n')
    (home / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    unit_path = home / ".config/systemd/user/threadkeeper-watch.service"
    run_command("watch", "--install", "--yes")
    assert '"threadkeeper" "watch"' in unit_path.read_text()
    assert "already installed" in run_command("watch", "--install", "--yes").output
    run_command("uninstall", "--yes")
    assert not unit_path.exists()
    assert [line.split()[1] for line in (home / "calls").read_text().splitlines()] == [
        "daemon-reload",
        "enable",
        "disable",
    ]
